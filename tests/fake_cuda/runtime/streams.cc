// Streams, events and graphs, whose handles the runtime shares with the driver.

#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {

cudaError_t StreamCreate(cudaStream_t* stream) { return StreamCreateWithFlags(stream, 0); }

cudaError_t StreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Status(Cu().StreamCreate(stream, flags));
}

cudaError_t StreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return Status(Cu().StreamCreateWithPriority(stream, flags, priority));
}

cudaError_t StreamDestroy(cudaStream_t stream) { return Status(Cu().StreamDestroy(stream)); }

cudaError_t StreamQuery(cudaStream_t stream) { return Status(Cu().StreamQuery(stream)); }

cudaError_t StreamSynchronize(cudaStream_t stream) {
  return Status(Cu().StreamSynchronize(stream));
}

cudaError_t StreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return Status(Cu().StreamWaitEvent(stream, event, flags));
}

cudaError_t EventCreate(cudaEvent_t* event) { return EventCreateWithFlags(event, 0); }

cudaError_t EventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Status(Cu().EventCreate(event, flags));
}

cudaError_t EventDestroy(cudaEvent_t event) { return Status(Cu().EventDestroy(event)); }

cudaError_t EventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Status(Cu().EventRecord(event, stream));
}

cudaError_t EventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return Status(Cu().EventRecordWithFlags(event, stream, flags));
}

cudaError_t EventQuery(cudaEvent_t event) { return Status(Cu().EventQuery(event)); }

cudaError_t EventSynchronize(cudaEvent_t event) { return Status(Cu().EventSynchronize(event)); }

cudaError_t EventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return Status(Cu().EventElapsedTime(milliseconds, start, end));
}

cudaError_t StreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return Status(Cu().StreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}

cudaError_t StreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Status(Cu().StreamEndCapture(stream, graph));
}

cudaError_t StreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return Status(Cu().StreamIsCapturing(stream, As<CUstreamCaptureStatus>(status)));
}

cudaError_t ThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return Status(Cu().ThreadExchangeStreamCaptureMode(As<CUstreamCaptureMode>(mode)));
}

cudaError_t GraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* dependencies, size_t count, void* dst,
                                 const void* src, size_t size, cudaMemcpyKind kind) {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  const auto type = [kind](cudaMemcpyKind to_or_from_host) {
    if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
    return kind == to_or_from_host || kind == cudaMemcpyHostToHost ? CU_MEMORYTYPE_HOST
                                                                   : CU_MEMORYTYPE_DEVICE;
  };
  const CUDA_MEMCPY3D copy = {.srcMemoryType = type(cudaMemcpyHostToDevice),
                              .srcHost = src,
                              .srcDevice = Address(src),
                              .dstMemoryType = type(cudaMemcpyDeviceToHost),
                              .dstHost = dst,
                              .dstDevice = Address(dst),
                              .WidthInBytes = size,
                              .Height = 1,
                              .Depth = 1};
  return Status(Cu().GraphAddMemcpyNode(node, graph, dependencies, count, &copy, nullptr));
}

cudaError_t GraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph,
                                      unsigned long long flags) {
  return Status(Cu().GraphInstantiateWithFlags(instance, graph, flags));
}

cudaError_t GraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph,
                             unsigned long long flags) {
  return GraphInstantiateWithFlags(instance, graph, flags);
}

cudaError_t GraphInstantiateV1(cudaGraphExec_t* instance, cudaGraph_t graph, cudaGraphNode_t*,
                               char*, size_t) {
  return GraphInstantiate(instance, graph, 0);
}

cudaError_t GraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return Status(Cu().GraphLaunch(instance, stream));
}

cudaError_t GraphDestroy(cudaGraph_t graph) { return Status(Cu().GraphDestroy(graph)); }

cudaError_t GraphExecDestroy(cudaGraphExec_t instance) {
  return Status(Cu().GraphExecDestroy(instance));
}

}  // namespace fake_cuda::runtime
