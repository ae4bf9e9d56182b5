// The part of State that follows captures and graphs.
#include "core/state/state.h"

namespace cuvet {
namespace {

// The driver may make either kind of node for one copy.
bool AreAlike(CUgraphNodeType a, CUgraphNodeType b) {
  const auto is_copy = [](CUgraphNodeType type) {
    return type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMCPY_BATCH;
  };
  return a == b || (is_copy(a) && is_copy(b));
}

bool NeedsMissingMemory(const MemoryUse& use) { return use.watch->is_gone; }

}  // namespace

void State::ResolveCapture(CUstream stream, Call& call) const {
  const CUstreamCaptureStatus status = driver_.CaptureStatus(stream);
  call.capturing = status != CU_STREAM_CAPTURE_STATUS_NONE;
  call.follows_refused_work = captures_.has_unfinished_work();
  call.outermost().is_capture_invalid |= status == CU_STREAM_CAPTURE_STATUS_INVALIDATED;
}

Call State::ResolveNode(const SetNode& set, Call call) const {
  call.capturing = true;  // Like captured work, a node runs later, if at all.
  if (const auto* launch = std::get_if<Launch>(&set.work)) {
    call.kernel = &kernels_.Find(launch->function);
    // A kernel node runs in its function's context, which need not be the current one.
    call.context.id = ContextId::kNone;
  }
  return call;
}

GraphNode State::NodeOf(const Launch& launch, const Call& call) {
  return GraphNode::Of(launch, *call.kernel, memory_);
}

GraphNode State::NodeOf(const Allocate& allocate, const Call& call) {
  const Allocation allocation{.base = allocate.Start(),
                              .size = allocate.bytes,
                              .allocated_at = TraceOf(call),
                              .kind = MemoryKind::kGraph};
  if (allocation.base == 0 || allocation.size == 0) return {};
  return {GraphNode::Allocates{memory_.Reserve(allocation)}};
}

GraphNode State::NodeOf(const Free& free, const Call& call) {
  return GraphNode::Of({free.address, memory_.MarkReservationFreed(free.address, ReleaseOf(call))},
                       memory_);
}

SharedNode State::Share(GraphNode&& node, const Call& call) {
  node.set_at = QuickTraceOf(call);
  if (const LibraryCall* library = call.enclosing_library()) node.AddOperands(*library, memory_);
  if (memory_.tensors().may_have_any() && !memory_.tensors().IsInGraphTrees(node.set_at)) {
    node.AddTensors(memory_);
  }
  return std::make_shared<const GraphNode>(std::move(node));
}

void State::RecordCaptured(const Operation& operation, CUgraphNodeType type, GraphNode&& node,
                           const Call& call) {
  captures_.FinishWork();
  const CapturePoint point = driver_.DescribeCapture(StreamOf(operation, call));
  // Empty work adds no node, which leaves an earlier one as the last.
  if (point.last == nullptr || !AreAlike(point.last_type, type) ||
      notes_.Has(point.graph, point.last)) {
    return;
  }
  const auto* kernel = std::get_if<GraphNode::KernelCall>(&node.work);
  const bool is_device_updatable = kernel != nullptr && kernel->shape.is_device_updatable;
  node.was_captured = true;
  notes_.Add(point.last,
             {point.graph,
              {.node = Share(std::move(node), call), .is_device_updatable = is_device_updatable}},
             call.context.id);
}

void State::AbandonCaptures(absl::FunctionRef<bool(const OngoingCapture&)> is_over) {
  for (const CUgraph graph : captures_.RemoveIf(is_over)) notes_.ForgetGraph(graph);
}

void State::ForgetFailedCaptures() {
  AbandonCaptures([](const OngoingCapture& capture) { return capture.has_failed; });
}

void State::Prepare(const Capture& capture, Call& call) {
  ForgetFailedCaptures();
  if (!capture.begins) captures_.MarkEnding(call.stream);
}

void State::Record(const Capture& capture, const Call& call) {
  captures_.RemoveIf([&](const OngoingCapture& other) { return other.stream == call.stream; });
  if (!capture.begins) return;
  // Each node gets a new note as the capture reaches it.
  if (capture.recaptured != nullptr) notes_.ForgetGraph(capture.recaptured);
  const CUstream handle = StreamOf(capture, call);
  captures_.Add({.handle = handle,
                 .stream = call.stream,
                 .context = call.context.id,
                 .mode = capture.mode,
                 .thread = ThreadSerial(),
                 .graph = driver_.DescribeCapture(handle).graph,
                 .began_at = TraceOf(call)});
}

void State::Record(const CreateGraph& create, const Call&) {
  if (create.original != nullptr) {
    notes_.Clone(*create.result, create.original);
  } else {
    notes_.ForgetGraph(*create.result);
  }
}

void State::Record(const SetNode& set, const Call& call) {
  const auto* child = std::get_if<ChildGraph>(&set.work);
  const Call own = ResolveNode(set, call);
  const auto make = [&]<typename Work>(const Work& work) {
    if constexpr (std::is_base_of_v<Operation, Work>) return NodeOf(work, own);
    return GraphNode{};
  };
  GraphNode made = std::visit(make, set.work);
  const bool does_nothing = std::holds_alternative<std::monostate>(made.work);
  const SharedNode node = does_nothing ? nullptr : Share(std::move(made), call);

  if (set.executable != nullptr) {
    if (child != nullptr) {
      GraphLayout layout = notes_.Read(child->graph);
      graphs_.Change(set.executable, /*may_be_stale=*/true, [&](ExecutableGraph& graph) {
        graph.UpdateChild(set.node, std::move(layout));
      });
    } else if (node != nullptr) {
      graphs_.Change(set.executable, std::ranges::any_of(node->uses, NeedsMissingMemory),
                     [&](ExecutableGraph& graph) { graph.Set(set.node, node); });
    }
    return;
  }
  const CUgraphNode handle = set.result != nullptr ? *set.result : set.node;
  if (set.result == nullptr) {
    notes_.Change(handle, node);
  } else {
    GraphNotes::Note note = {set.graph, {node}};
    if (const auto* conditional = std::get_if<Conditional>(&set.work)) {
      note.item.is_conditional = true;
      note.subgraphs.assign(*conditional->bodies, *conditional->bodies + conditional->count);
    }
    notes_.Add(handle, std::move(note), call.context.id);
  }
  if (child != nullptr) notes_.Embed(handle, child->graph);
}

void State::Record(const SetNodeAttribute& set, const Call&) {
  if (set.makes_device_updatable) notes_.MarkDeviceUpdatable(set.node);
}

void State::Record(const InstantiateGraph& instantiate, const Call& call) {
  graphs_.Add(*instantiate.result, notes_.Read(instantiate.graph), instantiate.frees_on_launch,
              call.context.id);
}

void State::Record(const UpdateExecutable& update, const Call&) {
  GraphLayout layout = notes_.Read(update.graph);
  graphs_.Change(update.executable, /*may_be_stale=*/true,
                 [&](ExecutableGraph& graph) { graph.Update(std::move(layout)); });
}

void State::Record(const EnableNode& enable, const Call&) {
  graphs_.Change(enable.executable, /*may_be_stale=*/enable.enable,
                 [&](ExecutableGraph& graph) { graph.Enable(enable.node, enable.enable); });
}

[[gnu::hot]] void State::Add(const LaunchGraph& launch, const Call& call) {
  if (call.capturing) return;
  const Position position = TrackLaunch(launch, call);
  if (const auto contents = graphs_.ContentsThatChangeMemory(launch.executable)) [[unlikely]] {
    ReplayMemoryNodes(*contents, call);
  }
  launches_.AddGraph(call, position);
}

void State::ReplayMemoryNodes(const GraphContents& contents, const Call& call) {
  for (const SharedNode& node : contents.outside_frees) {
    const Address address = std::get<GraphNode::Frees>(node->work).address;
    const std::optional<Allocation> live = memory_.table().Find(address);
    if (!live || live->base != address) continue;
    const Release release = {Now(), call.stream, node->set_at};
    memory_.Update([&](AllocationTable& table) { table.Remove(address, live->id, release); });
    memory_.MarkReservationFreed(address, release);
  }
  for (const GraphMemory::Reservation& reservation : contents.lasting_allocations) {
    // Memory that is still live is auto-freed on launch and allocated again, so its entry stays.
    if (!memory_.table().FindBounds(reservation->base)) memory_.Add(*reservation);
  }
}

}  // namespace cuvet
