#include "tests/fake_cuda/driver/capture.h"

#include <pthread.h>

#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/handles.h"

namespace fake_cuda::driver {

struct Recording {
  ~Recording() {
    for (const auto& [start, id] : allocations_to_free) {
      const Allocation* allocation = FindAllocation(start);
      if (allocation != nullptr && allocation->id == id) Free(*allocation);
    }
  }

  std::vector<Work> work;
  std::vector<std::pair<CUdeviceptr, uint64_t>> allocations_to_free;
};

struct Capture {
  uint64_t id;
  CUstreamCaptureMode mode;
  pthread_t thread;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  std::vector<Queue> members;  // The first began the capture.
  std::shared_ptr<Recording> recording = std::make_shared<Recording>();
};

}  // namespace fake_cuda::driver

struct CUgraph_st {
  std::shared_ptr<fake_cuda::driver::Recording> recording;
};

struct CUgraphExec_st {
  std::shared_ptr<fake_cuda::driver::Recording> recording;
};

namespace fake_cuda::driver {
namespace {

using Captures = std::list<Capture>;

uint64_t last_capture_id = 0;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool IsBlocking(const Queue& queue) { return queue.stream->flags != CU_STREAM_NON_BLOCKING; }

bool BeganOnThisThread(const Capture& capture) {
  return pthread_equal(capture.thread, pthread_self()) != 0;
}

void Release(const Queue& member) {
  member.stream->capture = nullptr;
  member.stream->capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (IsBlocking(member)) --member.context->blocking_captures;
}

void End(Capture& capture) {
  for (const Queue& member : capture.members) Release(member);
  Global<Captures>().remove_if([&](const Capture& other) { return &other == &capture; });
}

// Invalidates each capture that has a member for which `conflicts` holds.
template <typename Predicate>
CUresult InvalidateIf(CUresult error, Predicate conflicts) {
  CUresult result = CUDA_SUCCESS;
  for (Capture& capture : Global<Captures>()) {
    for (const Queue& member : capture.members) {
      if (conflicts(capture, member)) result = Invalidate(capture, error);
    }
  }
  return result;
}

}  // namespace

CUresult CheckUnsafeCall() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  return InvalidateIf(
      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const Capture& capture, const Queue&) {
        if (BeganOnThisThread(capture)) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
        return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture.mode;
      });
}

CUresult CheckLegacyStreamUse(CUcontext context) {
  return InvalidateIf(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [=](const Capture&, const Queue& member) {
    return member.context == context && IsBlocking(member);
  });
}

CUresult CheckContextWait(CUcontext context) {
  return InvalidateIf(
      CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
      [=](const Capture&, const Queue& member) { return member.context == context; });
}

CUresult Invalidate(Capture& capture, CUresult error) {
  capture.status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
  for (const Queue& member : capture.members) member.stream->capture_status = capture.status;
  return error;
}

void AddToGraph(const CUstream_st& stream, Work work) {
  stream.capture->recording->work.push_back(std::move(work));
}

uint64_t CaptureId(const CUstream_st& stream) { return stream.capture->id; }

void FreeWithGraph(const CUstream_st& stream, const Allocation& allocation) {
  stream.capture->recording->allocations_to_free.emplace_back(allocation.start, allocation.id);
}

Capture* FindCapture(uint64_t id) {
  for (Capture& capture : Global<Captures>()) {
    if (capture.id == id) return &capture;
  }
  return nullptr;
}

CUresult JoinCapture(Capture& capture, const Queue& queue) {
  if (queue.stream == nullptr) return Invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (queue.stream->capture == &capture) return CUDA_SUCCESS;
  if (queue.capturing()) return Invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  capture.members.push_back(queue);
  queue.stream->capture = &capture;
  queue.stream->capture_status = capture.status;
  if (IsBlocking(queue)) ++queue.context->blocking_captures;
  return CUDA_SUCCESS;
}

void LeaveCapture(CUstream_st& stream) {
  if (stream.capture == nullptr) return;
  std::vector<Queue>& members = stream.capture->members;
  if (members.front().stream == &stream) return End(*stream.capture);
  std::erase_if(members, [&](const Queue& member) {
    if (member.stream == &stream) Release(member);
    return member.stream == &stream;
  });
}

void AbandonCaptures(CUcontext context) {
  std::vector<CUstream_st*> streams;
  for (const Capture& capture : Global<Captures>()) {
    for (const Queue& member : capture.members) {
      if (member.context == context) streams.push_back(member.stream);
    }
  }
  for (CUstream_st* stream : streams) LeaveCapture(*stream);
}

CUresult StreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  if (mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
  if (queue.stream == nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (queue.capturing()) return CUDA_ERROR_ILLEGAL_STATE;
  Global<Captures>().push_back({.id = ++last_capture_id, .mode = mode, .thread = pthread_self()});
  return JoinCapture(Global<Captures>().back(), queue);
}

CUresult StreamEndCapture(CUstream handle, CUgraph* graph) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  if (graph != nullptr) *graph = nullptr;
  if (!queue.capturing()) return CUDA_ERROR_ILLEGAL_STATE;
  Capture& capture = *queue.stream->capture;
  if (capture.members.front().stream != queue.stream) {
    return Invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  }
  if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED && !BeganOnThisThread(capture)) {
    return Invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  }
  const bool valid = capture.status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (valid && graph != nullptr) *graph = Handles<CUgraph_st>::Add({capture.recording});
  End(capture);
  return valid ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult StreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  if (CUresult error = CheckUsable(queue.context)) return error;
  if (queue.stream != nullptr) return Return(status, queue.stream->capture_status);
  if (queue.context->blocking_captures > 0) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  return Return(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult ThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  if (mode == nullptr || *mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
  std::swap(*mode, thread_mode);
  return CUDA_SUCCESS;
}

CUresult GraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long) {
  if (instance == nullptr || !Handles<CUgraph_st>::Has(graph)) return CUDA_ERROR_INVALID_VALUE;
  return Return(instance, Handles<CUgraphExec_st>::Add({graph->recording}));
}

CUresult GraphLaunch(CUgraphExec instance, CUstream stream) {
  if (!Handles<CUgraphExec_st>::Has(instance)) return CUDA_ERROR_INVALID_VALUE;
  return Submit(stream, [recording = instance->recording](CUcontext context) {
    for (const Work& work : recording->work) {
      if (CUresult fault = work(context)) return fault;
    }
    return CUDA_SUCCESS;
  });
}

CUresult GraphDestroy(CUgraph graph) {
  return Handles<CUgraph_st>::Remove(graph) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult GraphExecDestroy(CUgraphExec instance) {
  return Handles<CUgraphExec_st>::Remove(instance) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace fake_cuda::driver
