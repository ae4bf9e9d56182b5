#ifndef CUVET_CORE_CHECKS_BOUNDS_IMAGES_H_
#define CUVET_CORE_CHECKS_BOUNDS_IMAGES_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "core/base/loaded_objects.h"
#include "core/checks/bounds/bounds_driver.h"
#include "core/operations/call.h"
#include "core/ptx/ptx_source.h"
#include "core/ptx/syntax/module.h"

namespace cuvet {

// The code that a module or library was loaded from. Its PTX is looked for at the first launch.
class LoadedImage {
 public:
  struct Unit {
    ptx::PtxSource source;
    ptx::Module module;
  };

  LoadedImage(const LoadCode& load, const Call& call);

  // Whether it is part of an installed package or library, which the user does not build.
  bool is_packaged() const { return is_packaged_; }

  // The translation unit that defines the kernel, for a GPU of this architecture.
  absl::StatusOr<const Unit*> UnitOf(const std::string& kernel, int gpu);

 private:
  using Units = std::vector<std::unique_ptr<Unit>>;

  absl::StatusOr<Units> Parse(int gpu) const;

  bool is_packaged_ = false;
  bool is_nvidias_ = false;
  // Code embedded in a library may be gigabytes, and is read in place. Other code is copied.
  std::optional<LoadedObject> object_;
  Address embedded_ = 0;
  std::string bytes_;

  std::mutex mutex_;
  std::map<int, absl::StatusOr<Units>> units_;  // By architecture.
};

// Keeps the image of each loaded module and library.
class ImageTable {
 public:
  explicit ImageTable(BoundsDriver& driver) : driver_(driver) {}

  void Add(const LoadCode& load, const Call& call);
  // Returns the image that is unloaded, if it is known.
  std::shared_ptr<LoadedImage> Remove(const UnloadCode& unload);
  void RemoveContext(ContextId context);

  // Null if the kernel's code was not seen being loaded, or belongs to another context.
  std::shared_ptr<LoadedImage> Find(const BoundsDriver::Place& place, const std::string& kernel,
                                    ContextId context);

 private:
  struct Module {
    std::shared_ptr<LoadedImage> image;
    ContextId context = ContextId::kNone;
  };
  struct Library {
    std::shared_ptr<LoadedImage> image;
    absl::flat_hash_set<size_t> kernels;  // The hashes of the names that were looked up in it.
  };

  BoundsDriver& driver_;
  std::mutex mutex_;
  absl::flat_hash_map<CUmodule, Module> modules_;
  absl::flat_hash_map<CUlibrary, Library> libraries_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_IMAGES_H_
