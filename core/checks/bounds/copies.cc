#include "core/checks/bounds/copies.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "core/ptx/rewriter.h"

namespace cuvet {

std::shared_ptr<CopyTable::Original> CopyTable::OriginalOf(CUfunction handle, const Kernel& kernel,
                                                           ContextId context) {
  const std::pair key(handle, context);
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = originals_.find(key); known != originals_.end()) return known->second;
  }
  const auto original = std::make_shared<Original>();
  original->place = driver_.Locate(handle);
  original->context = queries_.CurrentContext().value_or(nullptr);
  if (original->place.module == nullptr) return nullptr;
  original->image = images_.Find(original->place, kernel.symbol, context);
  original->most_threads =
      driver_.Attribute(original->place.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
          .value_or(0);
  const std::lock_guard lock(mutex_);
  return originals_.try_emplace(key, original).first->second;
}

std::shared_ptr<const KernelCopy> CopyTable::Find(const Launch& launch, const Kernel& kernel,
                                                  Context context) {
  const std::shared_ptr<Original> original = OriginalOf(launch.function, kernel, context.id);
  // A block that is too large for the original must fail, even if the copy has fewer registers.
  const uint64_t threads = launch.block.Volume();
  if (original == nullptr || threads == 0 || threads > original->most_threads) return nullptr;
  const std::lock_guard lock(original->mutex);
  auto variant = std::ranges::find_if(original->variants, [&](const Variant& each) {
    const ptx::CheckedKernel& checked = each.copy->checked;
    return each.keeps_occupancy == launch.is_cooperative &&
           checked.least_dynamic_shared_bytes <= launch.shared_bytes &&
           std::ranges::equal(ToArray(launch.block), checked.largest_block, std::less_equal());
  });
  if (variant == original->variants.end()) {
    if (original->has_failed) return nullptr;
    absl::StatusOr<KernelCopy> copy = Make(*original, launch, kernel, context.device);
    if (!copy.ok()) {
      original->has_failed = true;
      if (original->image != nullptr && original->image->is_packaged()) return nullptr;
      const std::string_view advice =
          absl::IsNotFound(copy.status()) ? " (build it with -lineinfo)" : "";
      tally_.AddUnchecked(kernel, absl::StrCat(copy.status().message(), advice));
      return nullptr;
    }
    if (const ptx::Coverage& global = copy->checked.global; original->variants.empty()) {
      const uint64_t checked = global.checked + global.proven;
      tally_.Add(
          {.global_accesses = checked + global.unchecked, .global_accesses_checked = checked});
    }
    variant = original->variants.insert(
        variant, {std::make_shared<KernelCopy>(*std::move(copy)), launch.is_cooperative});
  }
  if (variant->copy->function == nullptr || MirrorAttributes(*original, *variant))
    return variant->copy;
  tally_.AddUnchecked(kernel, "the driver refused to give its checked copy the same attributes");
  return nullptr;
}

absl::StatusOr<KernelCopy> CopyTable::Make(const Original& original, const Launch& launch,
                                           const Kernel& kernel, int device) {
  if (original.image == nullptr)
    return absl::UnavailableError("cuvet did not see its code being loaded");
  const absl::StatusOr<const LoadedImage::Unit*> found =
      original.image->UnitOf(kernel.symbol, queries_.ArchitectureOf(device));
  if (!found.ok()) return found.status();
  const LoadedImage::Unit& unit = **found;
  const auto attribute = [&](CUfunction_attribute which) {
    return driver_.Attribute(original.place.function, which).value_or(0);
  };
  ptx::RewriteOptions options = {.skips_bad_accesses = skips_bad_accesses_,
                                 .original_registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                                 .keeps_occupancy = launch.is_cooperative};
  // A later copy suits any launch, so that launches of many sizes do not get one each.
  if (original.variants.empty()) {
    options.dynamic_shared_bytes = static_cast<uint32_t>(launch.shared_bytes);
    options.block = ToArray(launch.block);
  }
  absl::StatusOr<ptx::CheckedKernel> checked =
      ptx::MakeCheckedKernel(unit.source, unit.module, kernel.symbol, options);
  if (!checked.ok()) return checked.status();

  KernelCopy copy = {*std::move(checked)};
  std::vector<std::string> texts = std::exchange(copy.checked.leaner_ptx, {});
  texts.push_back(std::exchange(copy.checked.ptx, {}));
  if (copy.checked.sites.empty()) return copy;
  for (const ptx::Root& root : copy.checked.roots) {
    ptx::RootBounds& bounds = copy.bounds.emplace_back();
    if (root.kind != ptx::Root::kModuleVariable) continue;
    const auto variable = driver_.FindVariable(original.place.module, root.name);
    if (!variable)
      return absl::UnavailableError(
          absl::StrCat("the driver cannot find its variable ", root.name));
    bounds = ptx::RootBounds::Of(variable->address,
                                 {variable->address, variable->address + variable->bytes});
  }
  const absl::StatusOr<BoundsDriver::Place> place =
      compiler_.Load(texts, unit.source.options, kernel.symbol, device,
                     attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  if (!place.ok()) return place.status();
  copy.function = place->function;
  copy.module = place->module;
  if (HasOneMoreParameter(copy, kernel)) return copy;
  driver_.Unload(copy.module, original.context);
  return absl::InternalError("the driver does not confirm the layout of its parameters");
}

bool CopyTable::HasOneMoreParameter(const KernelCopy& copy, const Kernel& kernel) const {
  std::vector<KernelDescription::Parameter> parameters =
      queries_.DescribeKernel(copy.function).parameters;
  if (parameters.empty() ||
      parameters.back().size != copy.checked.added_words.size() * sizeof(uint64_t))
    return false;
  parameters.pop_back();
  return std::ranges::equal(parameters, kernel.parameters, [](const auto& a, const auto& b) {
    return a.offset == b.offset && a.size == b.size;
  });
}

bool CopyTable::MirrorAttributes(const Original& original, Variant& variant) {
  const CUfunction copy = variant.copy->function;
  for (size_t i = 0; i < std::size(kAttributes); ++i) {
    const std::optional<int> wanted = driver_.Attribute(original.place.function, kAttributes[i]);
    if (!wanted || wanted == variant.attributes[i]) continue;
    // An attribute that the PTX has fixed cannot be set, even to the same value.
    if (driver_.Attribute(copy, kAttributes[i]) != wanted &&
        !driver_.SetAttribute(copy, kAttributes[i], *wanted))
      return false;
    variant.attributes[i] = wanted;
  }
  return true;
}

void CopyTable::Remove(const UnloadCode& unload) {
  const std::shared_ptr<LoadedImage> image = images_.Remove(unload);
  std::vector<std::shared_ptr<Original>> gone;
  {
    const std::lock_guard lock(mutex_);
    // A kernel without an image may be in the unloaded code too, and its handle may be used again.
    absl::erase_if(originals_, [&](const auto& entry) {
      if (entry.second->image != nullptr && entry.second->image != image) return false;
      gone.push_back(entry.second);
      return true;
    });
  }
  for (const std::shared_ptr<Original>& original : gone) {
    const std::lock_guard lock(original->mutex);
    for (const Variant& variant : original->variants) {
      if (variant.copy->module != nullptr) driver_.Unload(variant.copy->module, original->context);
    }
  }
}

void CopyTable::RemoveContext(ContextId context) {
  images_.RemoveContext(context);
  const std::lock_guard lock(mutex_);
  absl::erase_if(originals_, [&](const auto& entry) { return entry.first.second == context; });
}

}  // namespace cuvet
