#ifndef CUVET_CORE_CHECKS_BOUNDS_COPIES_H_
#define CUVET_CORE_CHECKS_BOUNDS_COPIES_H_

#include <array>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/checks/bounds/compiler.h"
#include "core/checks/bounds/images.h"
#include "core/checks/bounds/tally.h"
#include "core/ptx/checked_kernel.h"
#include "core/ptx/launch_bounds.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

inline std::array<uint32_t, 3> ToArray(Dim dim) { return {dim.x, dim.y, dim.z}; }

// A kernel's bounds-checked copy, loaded into one context.
struct KernelCopy {
  ptx::CheckedKernel checked;  // Without its PTX.
  // Null if no access needs a check, so that the original may run.
  CUfunction function = nullptr;
  CUmodule module = nullptr;
  // One for each root. Only those of the module's variables are filled in.
  std::vector<ptx::RootBounds> bounds;
};

// Makes each kernel's copy at its first launch, and keeps it as long as the original.
class CopyTable {
 public:
  CopyTable(BoundsDriver& driver, Driver& queries, PtxCompiler& compiler, Tally& tally,
            bool skips_bad_accesses)
      : driver_(driver),
        queries_(queries),
        compiler_(compiler),
        tally_(tally),
        skips_bad_accesses_(skips_bad_accesses) {}

  void Add(const LoadCode& load, const Call& call) { images_.Add(load, call); }
  void Remove(const UnloadCode& unload);
  void RemoveContext(ContextId context);

  // A copy that suits the launch, with the original's attributes. `context` must be current. Null
  // if the kernel is to run unchanged; the tally then has the reason.
  std::shared_ptr<const KernelCopy> Find(const Launch& launch, const Kernel& kernel,
                                         Context context);

 private:
  // The attributes that a program can set on a kernel, which the copy must share.
  static constexpr CUfunction_attribute kAttributes[] = {
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
      CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
      CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
      CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
      CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
      CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
      CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};

  struct Variant {
    std::shared_ptr<const KernelCopy> copy;
    bool keeps_occupancy = false;
    std::array<std::optional<int>, std::size(kAttributes)> attributes;  // As last mirrored.
  };

  struct Original {
    BoundsDriver::Place place;
    CUcontext context = nullptr;
    std::shared_ptr<LoadedImage> image;
    uint64_t most_threads = 0;

    std::mutex mutex;  // Held while a copy is compiled, and guards the rest.
    std::vector<Variant> variants;
    bool has_failed = false;
  };

  std::shared_ptr<Original> OriginalOf(CUfunction handle, const Kernel& kernel, ContextId context);
  absl::StatusOr<KernelCopy> Make(const Original& original, const Launch& launch,
                                  const Kernel& kernel, int device);
  // Whether the driver lays the copy's parameters out as the original's, with one more.
  bool HasOneMoreParameter(const KernelCopy& copy, const Kernel& kernel) const;
  bool MirrorAttributes(const Original& original, Variant& variant);

  BoundsDriver& driver_;
  Driver& queries_;
  PtxCompiler& compiler_;
  Tally& tally_;
  const bool skips_bad_accesses_;
  ImageTable images_{driver_};
  std::mutex mutex_;
  absl::flat_hash_map<std::pair<CUfunction, ContextId>, std::shared_ptr<Original>> originals_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_COPIES_H_
