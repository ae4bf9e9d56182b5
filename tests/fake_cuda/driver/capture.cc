#include "tests/fake_cuda/driver/capture.h"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/handles.h"

namespace fake_cuda::driver {

struct Capture {
  uint64_t id;
  CUstreamCaptureMode mode;
  pthread_t thread;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  std::vector<Queue> members;  // The first began the capture.
  CUgraph graph = nullptr;
  bool owns_graph = false;
  std::map<const CUstream_st*, Nodes> frontiers;
  size_t nodes_to_set_anew = 0;  // Of a recapture: the last ones of the graph.
  Nodes leaves;                  // The captured nodes on which none depends.
};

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
  if (capture.owns_graph) GraphDestroy(capture.graph);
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

bool Holds(const Nodes& nodes, CUgraphNode node) { return std::ranges::count(nodes, node) != 0; }

// Without a graph, into a new one.
CUresult Begin(CUstream handle, CUgraph graph, const Nodes& dependencies,
               CUstreamCaptureMode mode) {
  Queue queue;
  if (CUresult error = FindQueue(handle, queue)) return error;
  if (mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
  if (queue.stream == nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (queue.capturing()) return CUDA_ERROR_ILLEGAL_STATE;
  Capture& capture = Global<Captures>().emplace_back(Capture{.id = ++last_capture_id,
                                                             .mode = mode,
                                                             .thread = pthread_self(),
                                                             .graph = graph,
                                                             .owns_graph = graph == nullptr});
  if (capture.owns_graph) GraphCreate(&capture.graph, 0);
  return JoinCapture(capture, queue, dependencies);
}

CUresult Outcome(const Capture& capture) {
  if (capture.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  const Nodes& joined = Frontier(*capture.members.front().stream);
  return std::ranges::all_of(capture.leaves, [&](CUgraphNode leaf) { return Holds(joined, leaf); })
             ? CUDA_SUCCESS
             : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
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

void AddToGraph(const CUstream_st& stream, Task task) {
  Capture& capture = *stream.capture;
  Nodes& frontier = Frontier(stream);
  std::erase_if(capture.leaves, [&](CUgraphNode leaf) { return Holds(frontier, leaf); });
  if (capture.nodes_to_set_anew != 0) {
    const Nodes& nodes = capture.graph->nodes;
    frontier = {nodes[nodes.size() - capture.nodes_to_set_anew--]};
    frontier.front()->task = std::move(task);
  } else {
    frontier = {AppendNode(capture.graph, std::move(task), frontier)};
  }
  capture.leaves.push_back(frontier.front());
}

uint64_t CaptureId(const CUstream_st& stream) { return stream.capture->id; }

Nodes& Frontier(const CUstream_st& stream) { return stream.capture->frontiers[&stream]; }

Capture* FindCapture(uint64_t id) {
  for (Capture& capture : Global<Captures>()) {
    if (capture.id == id) return &capture;
  }
  return nullptr;
}

CUresult JoinCapture(Capture& capture, const Queue& queue, const Nodes& dependencies) {
  if (queue.stream == nullptr) return Invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  Nodes& frontier = capture.frontiers[queue.stream];
  for (const CUgraphNode node : dependencies) {
    if (!Holds(frontier, node)) frontier.push_back(node);
  }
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
  return Begin(handle, nullptr, {}, mode);
}

CUresult StreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode* dependencies,
                                   const CUgraphEdgeData*, size_t count, CUstreamCaptureMode mode) {
  if (!Handles<CUgraph_st>::Has(graph)) return CUDA_ERROR_INVALID_VALUE;
  return Begin(handle, graph, Nodes(dependencies, dependencies + count), mode);
}

CUresult StreamBeginRecaptureToGraph(CUstream handle, CUstreamCaptureMode mode, CUgraph graph,
                                     CUgraphRecaptureCallback, void*) {
  if (CUresult error = StreamBeginCaptureToGraph(handle, graph, nullptr, nullptr, 0, mode)) {
    return error;
  }
  Global<Captures>().back().nodes_to_set_anew = graph->nodes.size();
  return CUDA_SUCCESS;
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
  const CUresult outcome = Outcome(capture);
  if (outcome == CUDA_SUCCESS && graph != nullptr) {
    *graph = capture.graph;
    capture.owns_graph = false;
  }
  End(capture);
  return outcome;
}

CUresult StreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                              CUgraph* graph, const CUgraphNode** dependencies,
                              const CUgraphEdgeData** edges, size_t* count) {
  if (CUresult error = StreamIsCapturing(handle, status)) return error;
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
  Queue queue;
  FindQueue(handle, queue);
  // Every answer but the status is optional.
  Return(id, CaptureId(*queue.stream));
  Return(graph, queue.stream->capture->graph);
  Return(dependencies, Frontier(*queue.stream).data());
  Return(edges, nullptr);
  Return(count, Frontier(*queue.stream).size());
  return CUDA_SUCCESS;
}

CUresult StreamGetCaptureInfoV2(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** dependencies, size_t* count) {
  return StreamGetCaptureInfo(handle, status, id, graph, dependencies, nullptr, count);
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

}  // namespace fake_cuda::driver
