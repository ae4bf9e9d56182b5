#ifndef CUVET_CORE_KERNELS_QUEUE_H_
#define CUVET_CORE_KERNELS_QUEUE_H_

#include <string_view>

#include "core/kernels/gpus.h"
#include "core/kernels/plan/plan.h"

namespace cuvet::kernels {

enum class Use : uint8_t { kRead, kWrite };

// Where a view lies, as seen from a queue.
struct Whereabouts {
  enum class Is : uint8_t { kReachable, kOnAnotherDevice, kPageable };

  bool is_reachable() const { return is == Is::kReachable; }

  Is is = Is::kReachable;
  CUcontext owner = nullptr;  // A context that can reach it, if it is a device's memory.
};

// A stream and its context.
class Queue {
 public:
  using Work = absl::FunctionRef<absl::Status(const Queue&)>;

  // Runs `work` with the stream's context current. A default stream on a thread that has no context
  // is taken to be that of the context which holds `data`.
  static absl::Status On(Gpus& gpus, CUstream stream, std::initializer_list<uint64_t> data,
                         Work work);

  // Runs `work` on a stream of another context, in order with this one.
  absl::Status Across(CUcontext context, Work work) const;

  // Refuses a view that is not all in memory.
  absl::StatusOr<Whereabouts> Find(std::string_view name, Range range, Use use) const;

  absl::StatusOr<const Gpu*> gpu() const { return gpus_.Of(context_); }

  template <typename Arguments>
  absl::Status Launch(Plan<Arguments> plan) const {
    return Launch(plan.kernel, plan.blocks, plan.image_bytes, &plan.arguments,
                  plan.arguments.first_block);
  }

  // Lends device memory to the work that `use` enqueues.
  absl::Status WithScratch(int64_t bytes, absl::FunctionRef<absl::Status(uint64_t)> use) const;

  // These use the driver's copy engines, which reach any memory.
  absl::Status CopyFlat(uint64_t dst, CUcontext dst_owner, uint64_t src, CUcontext src_owner,
                        int64_t bytes) const;
  absl::Status CopyRows(uint64_t dst, uint64_t src, int64_t width, const Dimension& rows) const;

  absl::Status Wait() const;
  bool IsCapturing() const;
  CUcontext context() const { return context_; }

 private:
  Queue(Gpus& gpus, CUcontext context, CUstream stream)
      : gpus_(gpus), driver_(gpus.driver()), context_(context), stream_(stream) {}

  absl::Status Launch(const std::string& kernel, uint64_t blocks, uint32_t image_bytes,
                      void* arguments, uint64_t& first_block) const;
  absl::Status Follow(const Queue& other) const;

  Gpus& gpus_;
  const Driver& driver_;
  CUcontext context_;
  CUstream stream_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_QUEUE_H_
