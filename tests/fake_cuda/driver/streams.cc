#include "tests/fake_cuda/driver/streams.h"

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/call.h"
#include "tests/fake_cuda/driver/capture.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/machine.h"

namespace fake_cuda::driver {
namespace {

// One block that never moves, so a handle can be validated without the lock. As with the real
// driver, a new stream may get the handle of a destroyed one.
struct StreamSlots {
  CUstream_st slots[8192];
};

// The real driver destroys it as its thread exits, and crashes if that is in a forked child.
struct PerThreadStream : CUstream_st {
  const pid_t owner = getpid();
  ~PerThreadStream() {
    if (owner != getpid()) std::abort();
  }
};

CUstream ThisThreadsStream() {
  thread_local PerThreadStream stream;
  return &stream;
}

bool IsCreatedStream(CUstream handle) {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(&Global<StreamSlots>());
  return offset < sizeof(StreamSlots) && offset % sizeof(CUstream_st) == 0 &&
         handle->context != nullptr;
}

}  // namespace

CUresult FindQueue(CUstream handle, Queue& queue) {
  if (handle == nullptr) handle = NullStreamIsPerThread() ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) {
    queue = {CurrentContext(), nullptr};
  } else if (handle == CU_STREAM_PER_THREAD) {
    queue = {CurrentContext(), ThisThreadsStream()};
  } else if (IsCreatedStream(handle)) {
    queue = {handle->context, handle};
  } else {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  return CheckAlive(queue.context);
}

CUresult OpenQueue(CUstream handle, Queue& queue) {
  if (CUresult error = FindQueue(handle, queue)) return error;
  if (queue.stream == nullptr) return CheckLegacyStreamUse(queue.context);
  return queue.stream->capture_status == CU_STREAM_CAPTURE_STATUS_INVALIDATED
             ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
             : CUDA_SUCCESS;
}

void Submit(const Queue& queue, CUgraphNodeType type, Work work) {
  if (queue.capturing()) {
    AddToGraph(*queue.stream, {type, std::move(work)});
    return;
  }
  CUctx_st& context = *queue.context;
  const bool is_launch = type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_GRAPH;
  // Most copies go down other channels.
  if (type != CU_GRAPH_NODE_TYPE_MEMCPY && type != CU_GRAPH_NODE_TYPE_HOST) {
    NumberWork(*context.channels, queue.state(), context.fault == CUDA_SUCCESS, is_launch);
  }
  if (context.fault != CUDA_SUCCESS) return;
  const bool was_sleeping = context.is_sleeping;
  context.fault = work(&context);
  context.fault_seen = context.fault != CUDA_SUCCESS && GetMachine().faults_show_at_once;
  if (context.is_sleeping && !was_sleeping) HoldChannel(queue.state());
}

CUresult Submit(CUstream handle, CUgraphNodeType type, Work work) {
  Queue queue;
  if (CUresult error = OpenQueue(handle, queue)) return error;
  Submit(queue, type, std::move(work));
  return CUDA_SUCCESS;
}

void DestroyStreams(CUcontext context) {
  for (CUstream_st& stream : Global<StreamSlots>().slots) {
    if (stream.context == context) stream.context = nullptr;
  }
}

CUresult StreamCreate(CUstream* handle, unsigned flags) {
  if (handle == nullptr || flags > CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  for (CUstream_st& stream : Global<StreamSlots>().slots) {
    if (stream.context != nullptr) continue;
    stream.flags = flags;
    *stream.state = {};
    stream.context = CurrentContext();
    return Return(handle, &stream);
  }
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult StreamCreateWithPriority(CUstream* handle, unsigned flags, int /*priority*/) {
  return StreamCreate(handle, flags);
}

CUresult StreamDestroy(CUstream handle) {
  if (!IsCreatedStream(handle)) return CUDA_ERROR_INVALID_HANDLE;
  LeaveCapture(*handle);
  handle->context = nullptr;
  return CUDA_SUCCESS;
}

CUresult StreamSynchronize(CUstream handle) {
  Queue queue;
  if (CUresult error = OpenQueue(handle, queue)) return error;
  if (queue.capturing())
    return Invalidate(*queue.stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  if (CUresult error = CheckUnsafeCall()) return error;
  return WaitFor(queue.context);
}

// Work runs as it is submitted, so this holds nothing up.
CUresult StreamWaitValue32(CUstream handle, CUdeviceptr, cuuint32_t, unsigned) {
  return Submit(handle, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, [](CUcontext) { return CUDA_SUCCESS; });
}

CUresult LaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  return Submit(handle, CU_GRAPH_NODE_TYPE_HOST, [=](CUcontext) {
    function(data);
    return CUDA_SUCCESS;
  });
}

CUresult LaunchHostFuncV2(CUstream handle, CUhostFn function, void* data, unsigned /*sync_mode*/) {
  return LaunchHostFunc(handle, function, data);
}

CUresult StreamGetCtxV1(CUstream handle, CUcontext* context) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  return Return(context, queue.context);
}

CUresult StreamGetCtx(CUstream handle, CUcontext* context, CUgreenCtx* green_context) {
  if (green_context != nullptr) *green_context = nullptr;
  return StreamGetCtxV1(handle, context);
}

CUresult StreamGetGreenCtx(CUstream handle, CUgreenCtx* green_context) {
  CUcontext context = nullptr;
  return StreamGetCtx(handle, &context, green_context);
}

CUresult StreamGetId(CUstream handle, unsigned long long* id) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  return Return(id, IdOf(queue.state()));
}

CUresult StreamGetFlags(CUstream handle, unsigned* flags) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  return Return(flags, queue.stream != nullptr ? queue.stream->flags.load() : 0);
}

}  // namespace fake_cuda::driver
