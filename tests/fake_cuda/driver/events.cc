#include "tests/fake_cuda/driver/events.h"

#include <cstdint>
#include <ctime>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/capture.h"
#include "tests/fake_cuda/driver/contexts.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/streams.h"

struct CUevent_st {
  CUcontext context;
  bool timed;
  double milliseconds = 0;  // Zero until recorded.
  uint64_t capture_id = 0;
  fake_cuda::driver::Nodes captured_after;
};

namespace fake_cuda::driver {
namespace {

using Events = Handles<CUevent_st>;

constexpr unsigned kEventFlags =
    CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;

double Milliseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

bool HasTime(CUevent event) {
  return Events::Has(event) && event->timed && event->milliseconds != 0;
}

}  // namespace

void DestroyEvents(CUcontext context) {
  Events::RemoveIf([context](const CUevent_st& event) { return event.context == context; });
}

CUresult EventCreate(CUevent* event, unsigned flags) {
  if (event == nullptr || (flags & ~kEventFlags) != 0) return CUDA_ERROR_INVALID_VALUE;
  return Return(event, Events::Add({CurrentContext(), (flags & CU_EVENT_DISABLE_TIMING) == 0}));
}

CUresult EventDestroy(CUevent event) {
  return Events::Remove(event) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult EventRecord(CUevent event, CUstream stream) {
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (!Events::Has(event) || event->context != queue.context) return CUDA_ERROR_INVALID_HANDLE;
  event->milliseconds = Milliseconds();
  event->capture_id = queue.capturing() ? CaptureId(*queue.stream) : 0;
  if (queue.capturing()) {
    event->captured_after = Frontier(*queue.stream);
  } else if (event->timed) {
    Submit(queue, CU_GRAPH_NODE_TYPE_EVENT_RECORD, [](CUcontext) { return CUDA_SUCCESS; });
  }
  return CUDA_SUCCESS;
}

CUresult EventRecordWithFlags(CUevent event, CUstream stream, unsigned /*flags*/) {
  return EventRecord(event, stream);
}

CUresult CtxRecordEvent(CUcontext context, CUevent event) {
  if (CUresult error = CheckUsable(context)) return error;
  return Events::Has(event) && event->context == context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult EventSynchronize(CUevent event) {
  if (!Events::Has(event)) return CUDA_ERROR_INVALID_HANDLE;
  if (Capture* capture = FindCapture(event->capture_id)) {
    return Invalidate(*capture, CUDA_ERROR_CAPTURED_EVENT);
  }
  if (CUresult error = CheckUnsafeCall()) return error;
  return WaitFor(event->context);
}

CUresult EventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (!HasTime(start) || !HasTime(end)) return CUDA_ERROR_INVALID_HANDLE;
  return Return(milliseconds, static_cast<float>(end->milliseconds - start->milliseconds));
}

CUresult StreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  Queue queue;
  if (CUresult error = OpenQueue(stream, queue)) return error;
  if (!Events::Has(event)) return CUDA_ERROR_INVALID_HANDLE;
  Capture* capture = FindCapture(event->capture_id);
  return capture != nullptr ? JoinCapture(*capture, queue, event->captured_after) : CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver
