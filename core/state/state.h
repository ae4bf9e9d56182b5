#ifndef CUVET_CORE_STATE_STATE_H_
#define CUVET_CORE_STATE_STATE_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/operations/call.h"
#include "core/operations/graph_operations.h"
#include "core/operations/operations.h"
#include "core/stack/trace.h"
#include "core/state/context_table.h"
#include "core/state/graph/capture_table.h"
#include "core/state/graph/graph_notes.h"
#include "core/state/graph/graph_table.h"
#include "core/state/handle_table.h"
#include "core/state/launch/kernel_table.h"
#include "core/state/launch/launch_history.h"
#include "core/state/launch/wait_history.h"
#include "core/state/memory/address_space.h"
#include "core/state/progress/tracker.h"

namespace cuvet {

// All that cuvet knows of a process's use of CUDA. Only the layer records calls in it, and only the
// driver's, which every client makes. Checks read it, and may store stacks and mark a context
// faulted.
class State {
 public:
  struct Settings {
    bool launches_have_python_frames = true;
    bool launches_block = false;                // True under CUDA_LAUNCH_BLOCKING.
    ProgressDriver* progress_driver = nullptr;  // Null if the GPU's progress is not to be tracked.
    bool may_use_counters = true;  // The driver's progress counters, rather than marks alone.
    bool checks_bounds = false;    // The option `bounds`.
  };

  State(Driver& driver, Host& host, const Settings& settings);

  // Fills in the call's context, stream, subject and capture state.
  void Resolve(const Operation& operation, Call& call) const;
  [[gnu::always_inline]] void Resolve(const Launch& launch, Call& call) const {
    call.kernel = &kernels_.Find(launch.function);
    __builtin_prefetch(call.kernel);
    __builtin_prefetch(reinterpret_cast<const char*>(call.kernel) + kCacheLineBytes);
    launches_.Prefetch(call);
    Resolve(static_cast<const Operation&>(launch), call);
  }

  void Resolve(const Allocate& allocate, Call& call) const {
    call.slice_rows = allocate.slice_rows <= UINT32_MAX ? allocate.slice_rows : 0;
    Resolve(static_cast<const Operation&>(allocate), call);
  }

  void Resolve(const Free& free, Call& call) const;
  // Returns a batch's call, resolved for the stream of one of its items.
  template <typename Item>
  Call ResolveItem(const Item& item, Call call) const {
    if (item.stream) Resolve(item, call);
    return call;
  }

  // Returns the call that sets a graph node, resolved for that node's work.
  Call ResolveNode(const SetNode& set, Call call) const;

  // Runs just before the real call, while an address or handle that it frees cannot yet be reused.
  void Prepare(const Operation&, Call&) {}
  void Prepare(const Copy& copy, Call& call) {
    if (copy.WaitsForItsStream()) call.started = Now();
    PrepareWork(call);
  }
  [[gnu::always_inline]] void Prepare(const Launch& launch, Call& call) {
    if (!call.capturing) [[likely]] {
      launches_.Prepare(call);
    }
    PrepareLaunch(launch, call);
    PrepareWork(call);
  }
  void Prepare(const Batch<Launch>&, Call& call) { call.started = Now(); }
  void Prepare(const Batch<Copy>&, Call& call) { PrepareWork(call); }
  void Prepare(const Fill&, Call& call) { PrepareWork(call); }
  void Prepare(const Allocate&, Call& call) { PrepareWork(call); }
  void Prepare(const Free& free, Call& call);
  void Prepare(const ChangePool&, Call&) { pool_blocks_.Invalidate(); }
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
    PrepareLaunch(launch, call);
  }
  void Prepare(const CreateGraph&, Call&) { ForgetFailedCaptures(); }
  void Prepare(const DestroyNode& destroy, Call&) { notes_.ForgetNode(destroy.node); }
  void Prepare(const DestroyGraph& destroy, Call&) { notes_.ForgetGraph(destroy.graph); }
  void Prepare(const DestroyExecutable& destroy, Call&) { graphs_.Remove(destroy.executable); }
  void Prepare(const EndContext& end, Call& call);
  void Prepare(const UnloadCode& unload, Call&);

  // Runs first when the real call has returned, whatever its status.
  void OnReturn(const Operation&, const Call&, Status) {}
  void OnReturn(const EndContext& end, const Call& call, Status status);
  // A blocking launch returns its own kernel's fault, so it is recorded although the call fails.
  template <typename Op>
    requires kIsLaunch<Op>
  [[gnu::always_inline]] void OnReturn(const Op& launch, const Call& call, Status status) {
    if (status != CUDA_SUCCESS && launches_block_ && IsSticky(status) &&
        call.level == Level::kDriver && !contexts_.HasFaulted(std::nullopt)) [[unlikely]] {
      Add(launch, call);
    }
  }

  // Runs after the real call has succeeded. Captured work only becomes a node.
  void Record(const Operation&, const Call&) {}
  void Record(const Fill& fill, const Call& call) {
    if (call.capturing) RecordCaptured(fill, call);
  }
  void Record(const Copy& copy, const Call& call) {
    if (call.capturing) return RecordCaptured(copy, call);
    if (copy.WaitsForItsStream() && !memory_.FindCached(copy.dst.address).IsDeviceOnly()) {
      waits_.AddCompletion(call.context.id, call.stream, call.started);
    }
  }
  template <typename Op>
    requires kIsLaunch<Op>
  [[gnu::always_inline]] void Record(const Op& launch, const Call& call) {
    Add(launch, call);
    if (launches_block_ && !call.capturing) [[unlikely]] {
      waits_.AddCompletion(call.context.id, call.stream, Now());
    }
  }
  void Record(const Batch<Copy>& batch, const Call& call) {
    if (call.capturing) RecordCaptured(batch, call);
  }
  void Record(const Batch<Launch>& batch, const Call& call);
  void Record(const Allocate& allocate, const Call& call);
  void Record(const Free& free, const Call& call);
  void Record(const ReserveAddresses& reserve, const Call&) {
    memory_.virtual_ranges().Add(*reserve.result, reserve.bytes, *reserve.result == reserve.wanted);
  }
  void Record(const FreeAddresses& free, const Call& call) {
    memory_.virtual_ranges().Remove(free.start, call.subject);
  }
  void Record(const ChangePool&, const Call&) { pool_blocks_.Invalidate(); }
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
  void Record(const RetainContext& retain, const Call&) {
    if (tracker_) tracker_->OnContext(*retain.result);
  }
  void Record(const AttachContext&, const Call& call) { contexts_.Attach(call.context.id); }
  void Record(const CreateGreenContext& create, const Call&);
  void Record(const ConvertGreenContext& convert, const Call&);
  void Record(const EndContext& end, const Call& call);
  void Record(const PeerAccess& access, const Call& call);
  void Record(const LoadCode& load, const Call&);

  // A framework's allocator, called `allocator` in findings, has handed out or taken back a tensor.
  [[gnu::always_inline]] void AddTensor(Tensor tensor, std::string_view allocator,
                                        const Frame& origin) {
    tensor.made_at = traces_.RecogniseBriefly(allocator, origin);
    tensor.made = Now();
    tensor.is_in_graph_pool = captures_.any();
    memory_.tensors().Add(tensor);
  }
  [[gnu::always_inline]] void FreeTensor(Address base, std::string_view allocator,
                                         const Frame& origin) {
    const TraceId trace = traces_.RecogniseBriefly(allocator, origin);
    memory_.tensors().Free(base, Now(), trace);
  }
  void SetExactSize(Address tensor, size_t size) { memory_.tensors().SetExactSize(tensor, size); }

  // Call just before the driver's exit handlers, after which its memory must not be read.
  void StopTrackingProgress() {
    if (tracker_) tracker_->Pause();
  }

  // The context whose handle the call names, or else the call's own.
  Context ContextOf(const Operation&, const Call& call) const { return call.context; }
  Context ContextOf(const Wait& wait, const Call& call) const {
    return wait.context != nullptr ? contexts_.Find(wait.context) : call.context;
  }
  // The id of an event's handle. Zero if cuvet did not see it being made.
  uint64_t IdOf(CUevent event) const {
    return handles(HandleKind::kEvent).Find(reinterpret_cast<Address>(event)).id;
  }

  // Whether a successful `end` really destroyed its context, rather than drop a reference to it.
  bool HasEnded(const EndContext& end, const Call& call) const;

  // Whether a kernel in `context` may touch `allocation`. True where that is not known.
  bool CanReach(Context context, const Allocation& allocation, Address address) const;

  // When memory was last unmapped. Unlike a free, an unmap does not wait for work that uses it.
  Ticks last_unmap() const { return last_unmap_; }

  // The memory that cuMemCreate made and cuMemRelease has not released. Each `base` is zero.
  std::vector<Allocation> PhysicalMemory() const;

  // The address of the image that the library was loaded from, which may be stale. Zero if unknown.
  Address ImageOf(CUlibrary library) const;

  // The call as its author wrote it. Slow.
  CallSite SiteOf(const Call& call) const {
    return host_.SiteOf(traces_.Capture(call.api, call.origin), {});
  }

  void SetOwnAllocations(const OwnAllocations& own_allocations) {
    memory_.SetOwnAllocations(own_allocations);
  }

  Driver& driver() const { return driver_; }
  Host& host() const { return host_; }
  const TraceDepot& traces() const { return traces_; }
  TraceDepot& traces() { return traces_; }
  const AddressSpace& memory() const { return memory_; }
  const ContextTable& contexts() const { return contexts_; }
  ContextTable& contexts() { return contexts_; }
  const CaptureTable& captures() const { return captures_; }
  const GraphNotes& graph_notes() const { return notes_; }
  const GraphTable& graphs() const { return graphs_; }
  bool launches_block() const { return launches_block_; }
  bool checks_bounds() const { return checks_bounds_; }
  // Null with attribution=0.
  const ProgressTracker* tracker() const { return tracker_.get(); }
  const LaunchHistory& launches() const { return launches_; }
  const WaitHistory& waits() const { return waits_; }
  const HandleTable& handles(HandleKind kind) const { return handles_[static_cast<int>(kind)]; }

  // For launches, and calls that are nearly as quick and frequent. It keeps fewer frames.
  TraceId QuickTraceOf(const Call& call, const Kernel* kernel = nullptr) {
    return traces_.Recognise(call.api, call.origin, reinterpret_cast<Address>(kernel),
                             /*with_python=*/true);
  }

 private:
  void ResolveStream(CUstream stream, Call& call) const;
  void ResolveEvents(const Operation& operation, Call& call) const;
  void Place(const Allocate& allocate, const Call& call, Allocation& allocation);
  std::optional<Allocation> AskDriverAbout(const Allocate& allocate, const Call& call);
  TraceId TraceOf(const Call& call) { return traces_.Remember(call.api, call.origin); }
  Release ReleaseOf(const Call& call) { return {Now(), call.stream, TraceOf(call)}; }
  Release QuickReleaseOf(const Call& call) { return {Now(), call.stream, QuickTraceOf(call)}; }
  void RecordWaitForGreen(Context green, const Call& call);

  [[gnu::always_inline]] void PrepareLaunch(const Operation& launch, Call& call) {
    call.started = Now();
    if (tracker_ && !call.capturing) [[likely]] {
      tracker_->BeforeLaunch(launch, call);
    }
  }
  [[gnu::always_inline]] Position TrackLaunch(const Operation& launch, const Call& call) {
    if (tracker_ == nullptr) [[unlikely]] {
      return {};
    }
    return tracker_->AfterLaunch(launch, call);
  }
  [[gnu::always_inline]] void Add(const Launch& launch, const Call& call) {
    if (call.capturing) [[unlikely]] {
      return RecordCaptured(launch, call);
    }
    launches_.Add(call, launch, TrackLaunch(launch, call));
  }
  void Add(const LaunchGraph& launch, const Call& call);

  void PrepareWork(const Call& call) {
    if (call.capturing) [[unlikely]] {
      captures_.BeginWork();
    }
  }

  // The rest are in state_graphs.cc.
  void ResolveCapture(CUstream stream, Call& call) const;
  GraphNode NodeOf(const Launch& launch, const Call& call);
  GraphNode NodeOf(const Copy& copy, const Call&) { return GraphNode::Of(copy, memory_); }
  GraphNode NodeOf(const Batch<Copy>& batch, const Call&) { return GraphNode::Of(batch, memory_); }
  GraphNode NodeOf(const Fill& fill, const Call&) { return GraphNode::Of(fill, memory_); }
  GraphNode NodeOf(const Allocate& allocate, const Call& call);
  GraphNode NodeOf(const Free& free, const Call& call);
  SharedNode Share(GraphNode&& node, const Call& call);
  // Not inlined, to keep it out of the path of work that is not captured.
  template <typename Op>
  [[gnu::noinline]] void RecordCaptured(const Op& operation, const Call& call) {
    RecordCaptured(operation, NodeTypeOf(operation), NodeOf(operation, call), call);
  }
  void RecordCaptured(const Operation& operation, CUgraphNodeType type, GraphNode&& node,
                      const Call& call);
  // Forgets the captures that `is_over` selects, which have ended without producing a graph.
  void AbandonCaptures(absl::FunctionRef<bool(const OngoingCapture&)> is_over);
  void ForgetFailedCaptures();
  void ReplayMemoryNodes(const GraphContents& contents, const Call& call);

  Driver& driver_;
  Host& host_;
  const std::unique_ptr<ProgressTracker> tracker_;
  const bool launches_block_;
  const bool checks_bounds_;
  TraceDepot traces_;
  AddressSpace memory_{driver_, host_, traces_};
  ContextTable contexts_{driver_};
  KernelTable kernels_{driver_};
  LaunchHistory launches_;
  WaitHistory waits_;
  HandleTable handles_[3];
  CaptureTable captures_{driver_};
  GraphNotes notes_{driver_};
  GraphTable graphs_{memory_};
  // What the driver has said about some allocation from the same pool, in the same block.
  ThreadCache<std::optional<Allocation>, 32> pool_blocks_;
  std::atomic<Ticks> last_unmap_ = 0;
  mutable std::mutex physical_mutex_;
  absl::flat_hash_map<CUmemGenericAllocationHandle, Allocation> physical_;
  mutable std::mutex images_mutex_;
  absl::flat_hash_map<CUlibrary, Address> images_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_STATE_H_
