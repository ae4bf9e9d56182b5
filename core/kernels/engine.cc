#include "core/kernels/engine.h"

#include "core/kernels/enqueue.h"

namespace cuvet::kernels {

Engine::Engine(absl::FunctionRef<void*(const char*)> find, const void* image)
    : gpus_(std::make_unique<Gpus>(find, image)) {}

Engine::~Engine() = default;

absl::Status Engine::Load(CUstream stream) {
  return Queue::On(*gpus_, stream, {}, [](const Queue& queue) { return queue.gpu().status(); });
}

absl::Status Engine::Run(const CopyRequest& request, CUstream stream) {
  const auto checked = Check(request);
  if (!checked.ok() || !*checked) return checked.status();
  return Queue::On(*gpus_, stream, {request.dst, request.src},
                   [&](const Queue& queue) { return EnqueueCopy(queue, **checked); });
}

absl::Status Engine::Run(const ReduceRequest& request, CUstream stream) {
  const auto checked = Check(request);
  if (!checked.ok() || !*checked) return checked.status();
  return Queue::On(*gpus_, stream, {request.out.address},
                   [&](const Queue& queue) { return EnqueueReduce(queue, **checked); });
}

absl::Status Engine::Run(const SegmentsRequest& request, CUstream stream) {
  const auto checked = Check(request);
  if (!checked.ok() || !*checked) return checked.status();
  return Queue::On(*gpus_, stream, {request.out.address}, [&](const Queue& queue) {
    return EnqueueSegments(queue, request.op, **checked);
  });
}

}  // namespace cuvet::kernels
