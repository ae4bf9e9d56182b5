#include "core/checks/bounds/images.h"

#include <utility>

#include "absl/hash/hash.h"
#include "core/base/mapped_file.h"
#include "core/checks/common/pointer.h"
#include "core/ptx/image/find_ptx.h"
#include "core/ptx/image/image_at.h"
#include "core/stack/frameworks.h"

namespace cuvet {

LoadedImage::LoadedImage(const LoadCode& load, const Call& call) {
  const auto image = reinterpret_cast<Address>(load.image);
  object_ = ObjectAt(image);
  const std::string_view framework = FrameworkAt(image);
  is_nvidias_ = object_ ? IsNvidiaLibrary(framework)
                        : call.enclosing_library() != nullptr || IsCalledByNvidiaLibrary(call);
  is_packaged_ = is_nvidias_ || !framework.empty();
  if (is_nvidias_) return;
  if (load.path != nullptr) {
    bytes_ = MappedFile(load.path).bytes();
  } else if (object_ && (is_packaged_ || ptx::IsNvccWrapper(image))) {
    embedded_ = image;
  } else {
    bytes_ = ptx::ImageAt(image);
  }
}

absl::StatusOr<LoadedImage::Units> LoadedImage::Parse(int gpu) const {
  if (is_nvidias_) return absl::UnimplementedError("it belongs to one of NVIDIA's libraries");
  if (embedded_ != 0) {
    const std::optional<LoadedObject> now = ObjectAt(embedded_);
    if (!now || !object_ || now->path != object_->path)
      return absl::UnavailableError("the library that held its code was unloaded");
  }
  absl::StatusOr<std::vector<ptx::PtxSource>> sources =
      ptx::FindPtx(embedded_ != 0 ? ptx::ImageAt(embedded_) : bytes_, gpu);
  if (!sources.ok()) return sources.status();
  // One translation unit that cannot be read does not affect the others of a linked cubin.
  Units units;
  absl::Status problem;
  for (ptx::PtxSource& source : *sources) {
    auto unit = std::make_unique<Unit>(std::move(source));
    absl::StatusOr<ptx::Module> module = ptx::ParseModule(unit->source.text);
    problem.Update(module.status());
    if (module.ok()) units.emplace_back(std::move(unit))->module = *std::move(module);
  }
  if (units.empty() && !problem.ok()) return problem;
  return units;
}

absl::StatusOr<const LoadedImage::Unit*> LoadedImage::UnitOf(const std::string& kernel, int gpu) {
  const std::lock_guard lock(mutex_);
  if (!units_.contains(gpu)) units_.emplace(gpu, Parse(gpu));
  const absl::StatusOr<Units>& units = units_.at(gpu);
  if (!units.ok()) return units.status();
  for (const std::unique_ptr<Unit>& unit : *units) {
    const auto found = unit->module.declarations.find(kernel);
    if (found != unit->module.declarations.end() && found->second.has_body) return unit.get();
  }
  return absl::NotFoundError("it is not in the PTX that cuvet can read of its module");
}

void ImageTable::Add(const LoadCode& load, const Call& call) {
  std::shared_ptr<LoadedImage> image;
  if (load.image != nullptr || load.path != nullptr)
    image = std::make_shared<LoadedImage>(load, call);
  const std::lock_guard lock(mutex_);
  if (const auto library = libraries_.find(load.library); library != libraries_.end()) {
    image = library->second.image;
    if (load.kernel != nullptr)
      library->second.kernels.insert(absl::HashOf(std::string_view(load.kernel)));
  }
  if (load.result != nullptr) libraries_[*load.result] = {image};
  if (load.module != nullptr) modules_[*load.module] = {image, call.context.id};
}

std::shared_ptr<LoadedImage> ImageTable::Remove(const UnloadCode& unload) {
  const std::lock_guard lock(mutex_);
  if (const auto module = modules_.extract(unload.module)) return module.mapped().image;
  const auto library = libraries_.extract(unload.library);
  if (!library) return nullptr;
  absl::erase_if(modules_,
                 [&](const auto& entry) { return entry.second.image == library.mapped().image; });
  return library.mapped().image;
}

void ImageTable::RemoveContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  absl::erase_if(modules_, [&](const auto& entry) { return entry.second.context == context; });
}

std::shared_ptr<LoadedImage> ImageTable::Find(const BoundsDriver::Place& place,
                                              const std::string& kernel, ContextId context) {
  const std::lock_guard lock(mutex_);
  if (const auto library = libraries_.find(place.library); library != libraries_.end())
    return library->second.image;
  if (const auto module = modules_.find(place.module); module != modules_.end())
    return module->second.context == context ? module->second.image : nullptr;
  // No call leads from a function to its library. Asking for a library's module loads it, so only
  // those are asked that have given out a kernel of this name.
  const size_t name = absl::HashOf(std::string_view(kernel));
  for (const auto& [handle, library] : libraries_) {
    if (library.kernels.contains(name) && driver_.ModuleOf(handle) == place.module)
      return library.image;
  }
  return nullptr;
}

}  // namespace cuvet
