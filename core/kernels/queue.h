#ifndef CUVET_CORE_KERNELS_QUEUE_H_
#define CUVET_CORE_KERNELS_QUEUE_H_

#include <algorithm>
#include <string_view>

#include "core/kernels/gpus.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/status.h"

namespace cuvet::kernels {

enum class Use : uint8_t { kRead, kWrite };

// Where a view's memory is, and whether a queue's kernels can reach it.
struct MemoryLocation {
  enum class Is : uint8_t { kReachable, kOnAnotherDevice, kPageable };

  bool is_reachable() const { return is == Is::kReachable; }

  Is is = Is::kReachable;
  CUcontext owner = nullptr;  // For device memory, a context that can reach it.
};

// A stream and its context. Enqueues the kernel library's launches, copies and allocations.
class Queue {
 public:
  using Work = absl::FunctionRef<absl::Status(const Queue&)>;

  // Runs `work` with the stream's context current. For a default stream on a thread that has no
  // current context, uses the context of the first CUDA pointer in `data`.
  static absl::Status On(Gpus& gpus, CUstream stream, std::initializer_list<uint64_t> data,
                         Work work);

  // Runs `work` on a temporary stream of `context`, ordered with this queue by events.
  absl::Status Across(CUcontext context, Work work) const;

  // Locates `range`. Fails if it is not all valid memory, or is read-only and `use` is kWrite.
  absl::StatusOr<MemoryLocation> Find(std::string_view name, Range range, Use use) const;

  // The context's kernels, which the first call in a context loads.
  absl::StatusOr<const Gpu*> gpu() const;

  template <typename Arguments>
  absl::Status Launch(Plan<Arguments> plan) const {
    constexpr uint64_t kMostBlocks = INT32_MAX;
    const absl::StatusOr<const Gpu*> loaded = gpu();
    CUVET_RETURN_IF_ERROR(loaded.status());
    void* arguments = &plan.arguments;
    for (uint64_t first = 0; first < plan.blocks; first += kMostBlocks) {
      plan.arguments.first_block = first;
      CUVET_RETURN_IF_ERROR(CUVET_CALL(driver_, cuLaunchKernel, (*loaded)->kernels.at(plan.kernel),
                                       std::min(plan.blocks - first, kMostBlocks), 1, 1, kThreads,
                                       1, 1, plan.image_bytes, stream_, &arguments, nullptr));
    }
    return absl::OkStatus();
  }

  // Allocates device memory in stream order, passes its address to `use`, and then frees it.
  absl::Status WithScratch(int64_t bytes, absl::FunctionRef<absl::Status(uint64_t)> use) const;

  // CopyFlat and CopyRows call the driver's memcpy, which can reach any memory.
  absl::Status CopyFlat(uint64_t dst, CUcontext dst_owner, uint64_t src, CUcontext src_owner,
                        int64_t bytes) const;
  absl::Status CopyRows(uint64_t dst, uint64_t src, int64_t width, const Dimension& rows) const;

  absl::Status Wait() const;
  bool IsCapturing() const;
  CUcontext context() const { return context_; }

 private:
  Queue(Gpus& gpus, CUcontext context, CUstream stream)
      : gpus_(gpus), driver_(gpus.driver()), context_(context), stream_(stream) {}

  absl::Status Follow(const Queue& other) const;

  Gpus& gpus_;
  const Driver& driver_;
  CUcontext context_;
  CUstream stream_;
  mutable const Gpu* gpu_ = nullptr;  // Once gpu() has found it.
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_QUEUE_H_
