#ifndef CUVET_CORE_STATE_STATE_H_
#define CUVET_CORE_STATE_STATE_H_

#include <atomic>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/stack/trace.h"
#include "core/state/address_space.h"
#include "core/state/call.h"
#include "core/state/capture_table.h"
#include "core/state/context_table.h"
#include "core/state/graph_notes.h"
#include "core/state/graph_operations.h"
#include "core/state/graph_table.h"
#include "core/state/handle_table.h"
#include "core/state/kernel_table.h"
#include "core/state/launch_history.h"
#include "core/state/operations.h"
#include "core/state/progress.h"

namespace cuvet {

// All that cuvet knows of a process's use of CUDA. Rules read it; only Prepare and Record change
// it, and only for the driver's calls, which every client makes.
class State {
 public:
  State(Driver& driver, Host& host, bool launches_have_python_frames = true)
      : driver_(driver), host_(host), launches_(traces_, kernels_, launches_have_python_frames) {}

  // Fills in the call's context, stream and capture state.
  void Resolve(const Operation& operation, Call& call) const;
  void Resolve(const Launch& launch, Call& call) const {
    call.kernel = &kernels_.Find(launch.function);
    __builtin_prefetch(call.kernel);
    __builtin_prefetch(reinterpret_cast<const char*>(call.kernel) + kCacheLineBytes);
    Resolve(static_cast<const Operation&>(launch), call);
  }

  void Resolve(const Allocate& allocate, Call& call) const {
    call.slice_rows = allocate.slice_rows <= UINT32_MAX ? allocate.slice_rows : 0;
    Resolve(static_cast<const Operation&>(allocate), call);
  }

  // The call of a whole batch, as it applies to one item.
  template <typename Item>
  Call ResolveItem(const Item& item, Call call) const {
    if (item.stream) Resolve(item, call);
    return call;
  }

  // The call that sets a node, as it applies to that node's work.
  Call ResolveNode(const SetNode& set, Call call) const;

  // Runs just before the real call, while what it will free cannot yet have been reused.
  void Prepare(const Operation&, Call&) {}
  void Prepare(const Copy& copy, Call& call) {
    if (copy.WaitsForItsStream()) call.started = Now();
    PrepareWork(call);
  }
  void Prepare(const Launch&, Call& call) {
    launches_.Anticipate(call);
    call.started = Now();
    PrepareWork(call);
  }
  void Prepare(const Batch<Launch>&, Call& call) { call.started = Now(); }
  void Prepare(const Batch<Copy>&, Call& call) { PrepareWork(call); }
  void Prepare(const Fill&, Call& call) { PrepareWork(call); }
  void Prepare(const Allocate&, Call& call) { PrepareWork(call); }
  void Prepare(const Free& free, Call& call);
  void Prepare(const FreeAddresses& free, Call& call) {
    call.subject = memory_.virtual_ranges().IdOf(free.start);
  }
  void Prepare(const DestroyHandle& destroy, Call& call);
  void Prepare(const Wait&, Call& call) { call.started = Now(); }
  void Prepare(const RecordEvent&, Call& call) { call.started = Now(); }
  void Prepare(const AwaitEvent&, Call& call) { call.started = Now(); }
  void Prepare(const Capture& capture, Call& call);
  void Prepare(const LaunchGraph& launch, Call& call) {
    call.subject = graphs_.ContentsIdOf(launch.executable);
    call.started = Now();
  }
  void Prepare(const CreateGraph&, Call&) { ForgetFailedCaptures(); }
  void Prepare(const DestroyNode& destroy, Call&) { notes_.ForgetNode(destroy.node); }
  void Prepare(const DestroyGraph& destroy, Call&) { notes_.ForgetGraph(destroy.graph); }
  void Prepare(const DestroyExecutable& destroy, Call&) { graphs_.Remove(destroy.executable); }
  void Prepare(const EndContext& end, Call& call);
  void Prepare(const UnloadCode&, Call&) { kernels_.ForgetHandles(); }

  // Runs after the real call has succeeded. Captured work only becomes a node.
  void Record(const Operation&, const Call&) {}
  void Record(const Fill& fill, const Call& call) {
    if (call.capturing) RecordCaptured(fill, call);
  }
  void Record(const Copy& copy, const Call& call) {
    if (call.capturing) return RecordCaptured(copy, call);
    if (copy.WaitsForItsStream() && !memory_.Glance(copy.dst.address).IsDeviceOnly()) {
      progress_.AddCompletion(call.context.id, call.stream, call.started);
    }
  }
  void Record(const Launch& launch, const Call& call) {
    if (call.capturing) [[unlikely]] {
      return RecordCaptured(launch, call);
    }
    launches_.Add(call, launch);
  }
  void Record(const Batch<Copy>& batch, const Call& call) {
    if (call.capturing) RecordCaptured(batch, call);
  }
  void Record(const Batch<Launch>& batch, const Call& call);
  void Record(const LaunchGraph& launch, const Call& call);
  void Record(const Allocate& allocate, const Call& call);
  void Record(const Free& free, const Call& call);
  void Record(const ReserveAddresses& reserve, const Call&) {
    memory_.virtual_ranges().Add(*reserve.result, reserve.bytes, *reserve.result == reserve.wanted);
  }
  void Record(const FreeAddresses& free, const Call& call) {
    memory_.virtual_ranges().Remove(free.start, call.subject);
  }
  void Record(const CreatePhysical& create, const Call& call);
  void Record(const ReleasePhysical& release, const Call&);
  void Record(const PointerQuery& query, const Call&);
  void Record(const CreateHandle& create, const Call& call);
  void Record(const DestroyHandle& destroy, const Call& call);
  void Record(const Wait& wait, const Call& call);
  void Record(const RecordEvent& record, const Call& call);
  void Record(const AwaitEvent& await, const Call& call);
  void Record(const Capture& capture, const Call& call);
  void Record(const CreateGraph& create, const Call&);
  void Record(const SetNode& set, const Call& call);
  void Record(const SetNodeAttribute& set, const Call&);
  void Record(const InstantiateGraph& instantiate, const Call& call);
  void Record(const UpdateExecutable& update, const Call&);
  void Record(const EnableNode& enable, const Call&);
  void Record(const CreateContext& create, const Call&);
  void Record(const AttachContext&, const Call& call) { contexts_.Attach(call.context.id); }
  void Record(const CreateGreenContext& create, const Call&);
  void Record(const ConvertGreenContext& convert, const Call&);
  void Record(const EndContext& end, const Call& call);
  void Record(const PeerAccess& access, const Call& call);

  // The id of an event's handle. Zero if cuvet did not see it being made.
  uint64_t IdOf(CUevent event) const {
    return handles(HandleKind::kEvent).Find(reinterpret_cast<Address>(event)).id;
  }

  // Whether a successful `end` really destroyed its context, rather than drop a reference to it.
  bool HasEnded(const EndContext& end, const Call& call) const;

  // Whether a kernel in `context` may touch `allocation`. True where that is not known.
  bool CanReach(Context context, const Allocation& allocation, Address address) const;

  // When memory was last unmapped. Unlike a free, that does not wait for the work that uses it.
  Ticks last_unmap() const { return last_unmap_; }

  // What cuMemCreate made and cuMemRelease has not released. None has an address.
  std::vector<Allocation> PhysicalMemory() const;

  void SetDisguise(const Disguise& disguise) { memory_.SetDisguise(disguise); }

  Driver& driver() const { return driver_; }
  Host& host() const { return host_; }
  const TraceDepot& traces() const { return traces_; }
  TraceDepot& traces() { return traces_; }
  const AddressSpace& memory() const { return memory_; }
  const ContextTable& contexts() const { return contexts_; }
  const CaptureTable& captures() const { return captures_; }
  const GraphTable& graphs() const { return graphs_; }

  const LaunchHistory& launches() const { return launches_; }
  const Progress& progress() const { return progress_; }
  const HandleTable& handles(HandleKind kind) const { return handles_[static_cast<int>(kind)]; }

 private:
  void ResolveStream(CUstream stream, Call& call) const;
  void Place(const Allocate& allocate, const Call& call, Allocation& allocation);
  Release ReleaseBy(const Call& call);
  void RecordWaitForGreen(Context green, const Call& call);

  void PrepareWork(const Call& call) {
    if (call.capturing) captures_.BeginWork();
  }

  // The rest are in state_graphs.cc.
  void ResolveCapture(CUstream stream, Call& call) const;
  GraphNode NodeOf(const Launch& launch, const Call& call);
  GraphNode NodeOf(const Copy& copy, const Call&) { return GraphNode::Of(copy, memory_); }
  GraphNode NodeOf(const Batch<Copy>& batch, const Call&) { return GraphNode::Of(batch, memory_); }
  GraphNode NodeOf(const Fill& fill, const Call&) { return GraphNode::Of(fill, memory_); }
  GraphNode NodeOf(const Allocate& allocate, const Call& call);
  GraphNode NodeOf(const Free& free, const Call& call);
  SharedNode Share(GraphNode node, const Call& call);
  void RecordCaptured(const Launch& launch, const Call& call);
  void RecordCaptured(const Copy& copy, const Call& call);
  void RecordCaptured(const Batch<Copy>& batch, const Call& call);
  void RecordCaptured(const Fill& fill, const Call& call);
  void RecordCaptured(const Allocate& allocate, const Call& call);
  void RecordCaptured(const Free& free, const Call& call);
  void RecordCaptured(const Operation& operation, CUgraphNodeType type, GraphNode node,
                      const Call& call);
  // For captures that have ended without a graph.
  void AbandonCaptures(absl::FunctionRef<bool(const OngoingCapture&)> is_over);
  void ForgetFailedCaptures();
  void ReplayMemoryNodes(const GraphContents& contents, const Call& call);

  Driver& driver_;
  Host& host_;
  TraceDepot traces_;
  AddressSpace memory_{driver_, host_};
  ContextTable contexts_{driver_};
  KernelTable kernels_{driver_};
  LaunchHistory launches_;
  Progress progress_;
  HandleTable handles_[3];
  CaptureTable captures_{driver_};
  GraphNotes notes_{driver_};
  GraphTable graphs_{memory_};
  std::atomic<Ticks> last_unmap_ = 0;
  mutable std::mutex physical_mutex_;
  absl::flat_hash_map<CUmemGenericAllocationHandle, Allocation> physical_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_STATE_H_
