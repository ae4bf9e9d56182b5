#include "core/checks/order/order_check.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "core/checks/common/pointer.h"
#include "core/checks/order/findings.h"
#include "core/state/launch/pointer_arguments.h"

namespace cuvet {
namespace {

constexpr size_t kMostFlags = 4096;

// Events' ids count up from 1, so all other markers set a high bit to stay distinct from them.
HappensBefore::Marker MarkerAt(Address address) { return address | uint64_t{1} << 63; }

HappensBefore::Marker MarkerOf(CUgraphExec executable) {
  return MarkerAt(reinterpret_cast<Address>(executable));
}
// Marks a thread's latest synchronous copy or fill.
HappensBefore::Marker SynchronousCallMarker(size_t thread) { return thread | uint64_t{1} << 61; }
// Marks the work that this thread is waiting for.
HappensBefore::Marker OwnMarker() { return ThreadIndex() | uint64_t{1} << 62; }

// Hashes the arguments that may select which part of a buffer the kernel touches. For a read,
// output pointers are left out: a different output does not suggest a different part of the input.
uint64_t VariantOf(const Launch& launch, const Kernel& kernel, bool writes) {
  uint64_t hash = 0;
  for (const ArgumentWord& word : kernel.scalars)
    hash = absl::HashOf(hash, word.ReadScalarFrom(launch));
  for (const ArgumentWord& word : kernel.words) {
    if (writes || word.role != ArgumentWord::Role::kPointer || kernel.PointsToConst(word)) {
      hash = absl::HashOf(hash, word.ReadFrom(launch));
    }
  }
  return hash;
}

}  // namespace

OrderCheck::Queue OrderCheck::QueueOf(const Operation& operation, const Call& call) const {
  // Green contexts' default streams are merged. That only adds order, so it raises no false alarm.
  if (IsDefaultStream(call.stream)) {
    return {DefaultStreamIn(GreenId::kNone, call.stream), call.context.id};
  }
  const auto stream = reinterpret_cast<Address>(operation.stream.value_or(nullptr));
  const Handle& handle = state_.handles(HandleKind::kStream).Find(stream);
  return {call.stream, handle.id != 0 ? handle.context.id : call.context.id};
}

std::optional<MemoryAccess> OrderCheck::Enqueue(const Operation& operation, const Call& call) {
  if (call.capturing) return std::nullopt;
  const HappensBefore::Point point = order_.Enqueue(QueueOf(operation, call));
  if (order_.IsGated(point.queue)) return std::nullopt;
  return MemoryAccess{point};
}

TraceId OrderCheck::CurrentTrace() {
  // A launch has hashed its stack already, with Python's frames unless attribution is off.
  if (trace_ == TraceId::kNone && state_.tracker() != nullptr)
    trace_ = state_.traces().FindKnown({call_->stack_hash, call_->stack_time});
  if (trace_ == TraceId::kNone) {
    trace_ = state_.traces().Recognise(
        call_->api, call_->origin, reinterpret_cast<Address>(call_->kernel), /*with_python=*/true);
  }
  return trace_;
}

void OrderCheck::AddToTable(MemoryAccess& access) {
  const CachedRegion memory = state_.memory().FindCached(access.address);
  // Graph memory is skipped: graphs share addresses, and the driver orders their uses.
  if (memory.is != Region::Is::kCuda || memory.kind == MemoryKind::kGraph) return;
  if (access.trace == TraceId::kNone) access.trace = CurrentTrace();
  const std::optional<MemoryAccess> earlier = accesses_.Add(memory.end, access);
  if (earlier && !HasFound(Rule::kStreamRace))
    Append(DescribeRace(access, *earlier, state_), found_);
}

void OrderCheck::AddToPool(MemoryAccess& access) {
  const auto entry = pooled_.lower_bound(access.address);
  if (entry == pooled_.end() || entry->second.base > access.address) return;
  auto& [base, allocated, uses] = entry->second;
  if (access.trace == TraceId::kNone) access.trace = CurrentTrace();
  const Queue queue = access.point.queue;
  if (!order_.Precedes(allocated, queue) && !HasFound(Rule::kUseBeforeAllocation)) {
    Append(DescribeEarlyUse(access, queue, allocated.queue, access.address, state_), found_);
  }
  std::erase_if(uses, [&](const MemoryAccess& use) { return order_.Precedes(use.point, queue); });
  uses.push_back(access);
}

void OrderCheck::AddSpan(const Operand& operand, const Extent& extent, bool writes,
                         MemoryAccess access) {
  if (operand.form != Operand::Form::kPointer || extent.empty()) return;
  access.span = Span::Of(operand, extent);
  access.writes = writes;
  AddSpan(access);
}

bool OrderCheck::FindTensor(MemoryAccess& access) const {
  const std::optional<Tensor> tensor = state_.memory().tensors().Find(access.address);
  access.tensor = tensor && tensor->is_live() && !tensor->is_in_graph_pool ? *tensor : Tensor();
  return access.tensor.size != 0;
}

void OrderCheck::AddSpan(MemoryAccess& access) {
  if (!access.span || !access.span->IsOrdered()) return;
  access.address = access.span->begin;
  if (FindTensor(access)) {
    const Tensor& tensor = access.tensor;
    const size_t bytes = access.span->extent.bytes();
    access.is_whole =
        access.address == tensor.base &&
        (tensor.is_exact ? bytes : RoundUpTo(kAllocationAlignment, bytes)) == tensor.size;
  } else if (access.span->end == state_.memory().FindCached(access.address).end &&
             !access.span->has_rows()) {
    const std::optional<Allocation> allocation = state_.memory().table().Find(access.address);
    // A mapping may be one piece of a larger buffer.
    access.is_whole = allocation && allocation->base == access.address &&
                      allocation->kind != MemoryKind::kMapping;
  }
  AddToPool(access);
  AddToTable(access);
}

void OrderCheck::AddAccesses(const Copy& copy, const MemoryAccess& work) {
  // A source that is read during the call is not read in stream order, so it is not tracked.
  if (!copy.reads_source_during_call || work.is_replayed) {
    AddSpan(copy.src, copy.extent, /*writes=*/false, work);
  }
  AddSpan(copy.dst, copy.extent, /*writes=*/true, work);
  if (copy.is_async && !copy.reads_source_during_call) WatchHostSide(copy, work);
}

CachedRegion OrderCheck::MemoryOf(const Operand& side) const {
  if (side.form == Operand::Form::kPointer) return state_.memory().FindCached(side.address);
  return {{.device = static_cast<int16_t>(std::max(call_->context.device, 0))}, Region::Is::kCuda};
}

void OrderCheck::WatchHostSide(const Copy& copy, MemoryAccess work) {
  work.writes = MemoryOf(copy.src).IsDeviceOnly();
  const Operand& side = work.writes ? copy.dst : copy.src;
  const CachedRegion memory = MemoryOf(side);
  // Registered memory shares its pages with the heap and stacks, and need not be writable.
  if (state_.host().catch_accesses == nullptr || copy.extent.empty() ||
      memory.is != Region::Is::kCuda || memory.kind != MemoryKind::kPinned ||
      !MemoryOf(work.writes ? copy.src : copy.dst).IsDeviceOnly()) {
    return;
  }
  work.span = Span::Of(side, copy.extent);
  if (!work.span || !work.span->IsOrdered() || work.span->end > memory.end) return;
  // cuSOLVER refills its staging buffers while it uploads them, which its user cannot change.
  if (IsCalledByNvidiaLibrary(*call_)) return;
  work.trace = CurrentTrace();
  state_.host().catch_accesses();
  host_.Add(work);
}

void OrderCheck::AllowForFlag(Address address, Queue queue) {
  const std::optional<AllocationBounds> memory = state_.memory().table().FindBounds(address);
  if (!memory || memory->IsDeviceOnly()) return;
  host_.RemoveIf([&](const MemoryAccess& copy) { return order_.Precedes(copy.point, queue); });
}

void OrderCheck::ReleaseHostMemory() {
  if (host_.empty() || std::exchange(finishes_released_, order_.finishes()) == order_.finishes())
    return;
  host_.RemoveIf([&](const MemoryAccess& copy) { return order_.HasFinished(copy.point); });
}

// Takes no lock of this check's, since the access may come from the driver during one of its hooks.
Answer OrderCheck::OnHostAccess(const HostAccess& access, Call& call) {
  if (access.kind == HostAccess::Kind::kFork) {
    host_.Clear();
    return CUDA_SUCCESS;
  }
  if (access.kind == HostAccess::Kind::kAsynchronousIo) {
    if (host_.StopForGood())
      sink_.reporter().MarkUnavailable("the host's races once it had used asynchronous I/O");
    return CUDA_SUCCESS;
  }
  if (access.kind != HostAccess::Kind::kSystemCallReturned) {
    const std::optional<Allocation> memory =
        state_.memory().table().FindOverlapping(PageFloor(access.address), kPageBytes);
    if (!memory || memory->kind != MemoryKind::kPinned ||
        (access.kind == HostAccess::Kind::kInstruction && host_.IsRepeatedFault(access.address))) {
      return std::nullopt;
    }
  }
  if (const std::optional<MemoryAccess> copy = host_.Admit(access)) {
    WithLargeStack([&] { sink_.Report({DescribeHostRace(access, *copy, state_)}, call); });
  }
  return CUDA_SUCCESS;
}

void OrderCheck::Validate(const LibraryCall& library, const Call& call, Findings& findings) {
  if (!call.is_driver_running) return;
  const std::lock_guard lock(mutex_);
  call_ = &call;
  trace_ = TraceId::kNone;
  auto& [depth, waiting] = groups_[ThreadIndex()];
  if (library.group == LibraryCall::Group::kStarts) ++depth;
  if (library.group == LibraryCall::Group::kEnds) depth = std::max(depth - 1, 0);
  std::vector<MemoryAccess> now;
  for (const LibraryOperand& operand : library.operands) {
    if (!library.stream || call.capturing || operand.use > LibraryOperand::Use::kWrites ||
        IsScaledToNothing(operand, library, state_))
      continue;
    (library.group == LibraryCall::Group::kNone ? now : waiting)
        .push_back({.point = {QueueOf(library, call)},
                    .trace = CurrentTrace(),
                    .writes = operand.use == LibraryOperand::Use::kWrites,
                    .span = operand.ToSpan(),
                    .operand = operand.name});
  }
  if (library.group != LibraryCall::Group::kNone && depth == 0) now = std::exchange(waiting, {});
  for (size_t i = 0; i < now.size(); ++i) {
    const bool is_same_work = i > 0 && now[i].point.queue == now[i - 1].point.queue;
    now[i].point = is_same_work ? now[i - 1].point : order_.Enqueue(now[i].point.queue);
    if (!order_.IsGated(now[i].point.queue)) AddSpan(now[i]);
  }
  for (Finding& found : std::exchange(found_, {})) {
    if (!IsCalledByNvidiaLibrary(call)) findings.push_back(std::move(found));
  }
}

void OrderCheck::AddAccesses(const Fill& fill, const MemoryAccess& work) {
  AddSpan(fill.dst, fill.InBytes(), /*writes=*/true, work);
  if (!host_.empty()) AllowForFlag(fill.dst.address, work.point.queue);
}

// A kernel must write something. So if all its pointers but one are const, it writes that one.
static bool IsOnlyOutput(const ArgumentWord& word, const Kernel& kernel) {
  return word.role == ArgumentWord::Role::kPointer && !kernel.PointsToConst(word) &&
         std::ranges::all_of(kernel.words, [&](const ArgumentWord& other) {
           return other.parameter == word.parameter ||
                  (other.role == ArgumentWord::Role::kPointer
                       ? kernel.PointsToConst(other)
                       : kernel.TypeOf(other.parameter).ends_with("long"));
         });
}

void OrderCheck::AddTensorAccesses(const Launch& launch, const Kernel& kernel, MemoryAccess work) {
  for (const ArgumentWord& word : TensorArguments(launch, kernel, state_.memory())) {
    work.address = word.ReadFrom(launch);
    if (!FindTensor(work)) continue;
    work.word = word;
    if (word.role >= ArgumentWord::Role::kTorchInput) {
      work.writes = word.role == ArgumentWord::Role::kTorchOutput;
      work.span = Span{work.address, work.address + 1, {1}, 1, 1};
    } else {
      work.writes = IsOnlyOutput(word, kernel);
      work.span.reset();
      work.variant = VariantOf(launch, kernel, work.writes);
    }
    AddToTable(work);
  }
}

void OrderCheck::AddAccesses(const Launch& launch, const Kernel& kernel, MemoryAccess work) {
  work.kernel = kernel.shared_from_this();
  const bool has_tensors = state_.memory().tensors().may_have_any();
  if (has_tensors) AddTensorAccesses(launch, kernel, work);
  for (const ArgumentWord& word : kernel.words) {
    if (host_.empty() || word.role > ArgumentWord::Role::kUntyped) break;
    AllowForFlag(word.ReadFrom(launch), work.point.queue);
  }
  const auto through = [&](const ArgumentWord& word) -> MemoryAccess& {
    work.word = word;
    work.address = word.ReadFrom(launch);
    work.writes = !kernel.PointsToConst(word);
    return work;
  };
  const auto find = [&](Address address) { return state_.memory().table().Find(address); };
  if (!pooled_.empty()) {
    for (const ArgumentWord& word : PointerArguments(launch, kernel, find))
      AddToPool(through(word));
  }
  const auto is_pointer = [](const ArgumentWord& w) {
    return w.role == ArgumentWord::Role::kPointer;
  };
  const std::span pointers(kernel.words.data(), std::ranges::find_if_not(kernel.words, is_pointer) -
                                                    kernel.words.begin());
  for (const ArgumentWord& word : pointers) {
    const Address address = through(word).address;
    const auto writes_it_too = [&](const ArgumentWord& other) {
      return other.ReadFrom(launch) == address && !kernel.PointsToConst(other);
    };
    if (address == 0 || (!work.writes && std::ranges::any_of(pointers, writes_it_too))) continue;
    if (has_tensors && state_.memory().tensors().Find(address)) continue;
    if (IsEndPointer(word, launch, kernel)) continue;
    work.variant = VariantOf(launch, kernel, work.writes);
    AddToTable(work);
  }
}

// Whether the argument only ends the previous argument's range, though it may also start another.
bool OrderCheck::IsEndPointer(const ArgumentWord& word, const Launch& launch,
                              const Kernel& kernel) const {
  if (word.parameter == 0 || kernel.types[word.parameter - 1] != kernel.types[word.parameter])
    return false;
  const Address address = word.ReadFrom(launch);
  const Address begin = kernel.Read(launch, word.parameter - 1, 0, sizeof(Address));
  if (begin == 0 || begin >= address || address > state_.memory().FindCached(begin).end)
    return false;
  const Allocation range = {.base = begin, .size = address - begin};
  return MayBeEndPointer(word, range, launch, kernel);
}

bool OrderCheck::HasSyncMemops(const Operand& operand) const {
  if (operand.form == Operand::Form::kPointer) {
    const std::optional<Allocation> allocation = state_.memory().table().Find(operand.address);
    if (allocation ? allocation->has_sync_memops : state_.driver().HasSyncMemops(operand.address)) {
      return true;
    }
  }
  return (state_.driver().CurrentContextFlags().value_or(0) & CU_CTX_SYNC_MEMOPS) != 0;
}

// Setting SYNC_MEMOPS waits for the synchronous copies and fills that are still under way.
void OrderCheck::Follow(const PointerQuery& query, const Call&) {
  if (query.sets_sync_memops != true) return;
  for (const size_t thread : std::exchange(threads_with_synchronous_calls_, {})) {
    order_.FinishMarker(SynchronousCallMarker(thread));
  }
}

void OrderCheck::EndSynchronousCall(Queue queue, bool has_waited) {
  if (has_waited) return order_.FinishStream(queue);
  order_.Mark(SynchronousCallMarker(ThreadIndex()), queue);
  threads_with_synchronous_calls_.insert(ThreadIndex());
}

void OrderCheck::Follow(const Copy& copy, const Call& call) {
  if (call.capturing) return;
  const CachedRegion src = MemoryOf(copy.src);
  const CachedRegion dst = MemoryOf(copy.dst);
  const bool is_on_devices = src.IsDeviceOnly() && dst.IsDeviceOnly();
  const auto is_on_host = [](const CachedRegion& side) {
    return side.is != Region::Is::kCuda || side.device == kOnHost;
  };
  // Without a stream of its own, a copy between devices is serialised with the work of both.
  const bool is_serialised =
      is_on_devices && src.device != dst.device && (!copy.is_async || IsLegacyStream(call.stream));
  if (is_serialised) return order_.PresumeFinished(std::nullopt);

  if (const std::optional<MemoryAccess> work = Enqueue(copy, call)) AddAccesses(copy, *work);
  const Queue queue = QueueOf(copy, call);
  if (!copy.is_async) {
    // An upload from pageable memory may still be running, but most programs assume it is done.
    EndSynchronousCall(queue, !is_on_devices || HasSyncMemops(copy.dst) || HasSyncMemops(copy.src));
  } else if (dst.is != Region::Is::kCuda || (is_on_host(src) && is_on_host(dst))) {
    order_.FinishStream(queue);
  }
}

void OrderCheck::Follow(const Batch<Copy>& batch, const Call& call) {
  const std::optional<MemoryAccess> work = Enqueue(batch, call);
  for (size_t i = 0; work && i < batch.items.size(); ++i) AddAccesses(batch.items[i], *work);
}

void OrderCheck::Follow(const Fill& fill, const Call& call) {
  if (call.capturing) return;
  if (const std::optional<MemoryAccess> work = Enqueue(fill, call)) AddAccesses(fill, *work);
  if (fill.is_async) return;
  const bool is_on_device = state_.memory().FindCached(fill.dst.address).IsDeviceOnly();
  EndSynchronousCall(QueueOf(fill, call), !is_on_device || HasSyncMemops(fill.dst));
}

// A prefetch counts as work, because on a default stream it orders other streams.
void OrderCheck::Follow(const Prefetch& prefetch, const Call& call) {
  if (prefetch.stream && !call.capturing) order_.Enqueue(QueueOf(prefetch, call));
}

void OrderCheck::Follow(const Launch& launch, const Call& call) {
  // The accesses of a library's kernels are those of its call.
  if (const std::optional<MemoryAccess> work = Enqueue(launch, call);
      work && call.enclosing_library() == nullptr) {
    AddAccesses(launch, *call.kernel, *work);
  }
  if (launch.records_event && !call.capturing) order_.PresumeFinished(QueueOf(launch, call));
}

void OrderCheck::Follow(const LaunchGraph& replay, const Call& call) {
  if (call.capturing) return;
  const Queue queue = QueueOf(replay, call);
  if (graphs_have_edges_) {
    order_.PresumeFinished(std::nullopt);
    order_.EnqueueGate(queue);
  }
  // A graph runs after its own earlier replays, on any stream.
  order_.Await(MarkerOf(replay.executable), queue);
  std::optional<MemoryAccess> work = Enqueue(replay, call);
  order_.Mark(MarkerOf(replay.executable), queue);
  const std::shared_ptr<const GraphContents> contents =
      state_.graphs().ContentsOf(replay.executable);
  if (!work || contents == nullptr) return;
  work->is_replayed = true;
  for (const GraphContents::Item& item : contents->items) {
    if (item.is_conditional || item.is_device_updatable) continue;
    if (const auto* copy = std::get_if<Copy>(&item.node->work)) AddAccesses(*copy, *work);
    if (const auto* batch = std::get_if<Batch<Copy>>(&item.node->work)) {
      for (const Copy& copy : batch->items) AddAccesses(copy, *work);
    }
    if (const auto* fill = std::get_if<Fill>(&item.node->work)) AddAccesses(*fill, *work);
    if (const auto* kernel = std::get_if<GraphNode::KernelCall>(&item.node->work)) {
      AddAccesses(kernel->launch(), *kernel->kernel, *work);
    }
  }
}

void OrderCheck::Follow(const Allocate& allocate, const Call& call) {
  if (call.capturing) return;
  const std::optional<Allocation> allocation = state_.memory().table().Find(allocate.Start());
  if (!allocation) return;
  accesses_.Clear(allocation->end());
  // Early, so that no system call on this memory can be under way unseen.
  if (allocation->kind == MemoryKind::kPinned && state_.host().catch_accesses != nullptr) {
    state_.host().catch_accesses();
  }
  auto stale = pooled_.lower_bound(allocation->base);
  while (stale != pooled_.end() && stale->second.base < allocation->end())
    stale = pooled_.erase(stale);
  if (!allocate.stream) return;
  pooled_[allocation->end() - 1] = {allocation->base, order_.Enqueue(QueueOf(allocate, call))};
}

void OrderCheck::Intercept(const Free& free, Call& call) {
  if (MaybeFinding found = FollowFree(free, call)) sink_.Report({*found}, call);
}

MaybeFinding OrderCheck::FollowFree(const Free& free, const Call& call) {
  const std::lock_guard lock(mutex_);
  const auto entry = pooled_.lower_bound(free.address);
  if (entry == pooled_.end() || entry->second.base != free.address) {
    const bool waits = free.way != Free::Way::kFreeAsync && free.way != Free::Way::kUnmap;
    if (waits && free.address != 0) order_.FinishContext(call.context.id);
    if (waits && !host_.empty()) host_.Clear();
    return std::nullopt;
  }
  const Pooled memory = std::move(entry->second);
  pooled_.erase(entry);
  if (call.capturing) return std::nullopt;
  if (!free.stream) {
    // cudaFree does not wait for the users of stream-ordered memory.
    for (const MemoryAccess& use : memory.uses) {
      if (!order_.HasFinished(use.point)) return DescribeEarlyFree(std::nullopt, use, state_);
    }
    return std::nullopt;
  }
  const Queue queue = order_.Enqueue(QueueOf(free, call)).queue;
  if (order_.IsGated(queue)) return std::nullopt;
  if (!order_.Precedes(memory.allocated, queue)) {
    return DescribeEarlyUse(std::nullopt, queue, memory.allocated.queue, free.address, state_);
  }
  for (const MemoryAccess& use : memory.uses) {
    if (!order_.Precedes(use.point, queue)) return DescribeEarlyFree(queue, use, state_);
  }
  return std::nullopt;
}

void OrderCheck::FinishEvent(CUevent event) {
  const uint64_t id = state_.IdOf(event);
  IsOpaque(id) ? order_.PresumeFinished(std::nullopt) : order_.FinishMarker(id);
}

// A call with two events is cudaEventElapsedTime, which succeeds only once both have completed.
void OrderCheck::Observe(const Operation& operation, Call&) {
  if (operation.events[1] == nullptr) return;
  const std::lock_guard lock(mutex_);
  for (const CUevent event : operation.events) FinishEvent(event);
  ReleaseHostMemory();
}

// Notes what the wait covers as it starts: work that other threads add meanwhile is not awaited.
void OrderCheck::Intercept(const Wait& wait, const Call& call) {
  const std::lock_guard lock(mutex_);
  if (wait.events[0] != nullptr) {
    order_.CopyMarker(state_.IdOf(wait.events[0]), OwnMarker());
  } else if (wait.stream && !call.capturing) {
    order_.Mark(OwnMarker(), QueueOf(wait, call));
  }
}

void OrderCheck::Follow(const Wait& wait, const Call& call) {
  if (wait.events[0] != nullptr && IsOpaque(state_.IdOf(wait.events[0]))) {
    FinishEvent(wait.events[0]);
  } else if (wait.events[0] != nullptr || wait.stream) {
    order_.FinishMarker(OwnMarker());
  } else {
    order_.FinishContext(state_.ContextOf(wait, call).id);
  }
}

void OrderCheck::Intercept(const RecordEvent& record, const Call& call) {
  const std::lock_guard lock(mutex_);
  const uint64_t event = state_.IdOf(record.events[0]);
  if (call.capturing) {
    graphs_have_edges_ |= record.is_external;
  } else if (IsOpaque(event)) {
    // Another process may wait for the event, and tell this one in a way that cuvet cannot see.
    order_.PresumeFinished(QueueOf(record, call));
    ReleaseHostMemory();
  } else {
    order_.Mark(event, QueueOf(record, call));
  }
}

void OrderCheck::Follow(const AwaitEvent& await, const Call& call) {
  const uint64_t event = state_.IdOf(await.events[0]);
  if (call.capturing) {
    graphs_have_edges_ |= await.is_external;
  } else if (IsOpaque(event)) {
    order_.EnqueueGate(QueueOf(await, call));
  } else {
    order_.Await(event, QueueOf(await, call));
  }
}

void OrderCheck::Intercept(const Signal& signal, const Call& call) {
  const std::lock_guard lock(mutex_);
  if (call.capturing || signal.kind == Signal::Kind::kInGraph) {
    graphs_have_edges_ = true;
  } else if (!signal.stream) {
    order_.PresumeFinished(std::nullopt);
  } else if (signal.kind == Signal::Kind::kUnknown) {
    order_.PresumeFinished(QueueOf(signal, call));
    order_.EnqueueGate(QueueOf(signal, call));
  } else {
    FollowFlag(signal, QueueOf(signal, call));
  }
  ReleaseHostMemory();
}

// Pairs cuStreamWriteValue with cuStreamWaitValue. A flag may be reused, so each pairs only once.
void OrderCheck::FollowFlag(const Signal& signal, Queue queue) {
  if (flags_.size() >= kMostFlags) {
    for (const auto& [address, value] : flags_) order_.RemoveMarker(MarkerAt(address));
    flags_.clear();
  }
  const HappensBefore::Marker marker = MarkerAt(signal.address);
  const auto unmet = flags_.extract(signal.address);
  if (signal.kind == Signal::Kind::kWritesValue) {
    // The host may be polling the flag, and so learn that the stream's work has finished.
    if (!state_.memory().FindCached(signal.address).IsDeviceOnly()) order_.PresumeFinished(queue);
    if (unmet && !unmet.mapped()) return;
    flags_[signal.address] = signal.value;
    return order_.Mark(marker, queue);
  }
  if (unmet && unmet.mapped() == signal.value) {
    order_.Await(marker, queue);
  } else {
    order_.EnqueueGate(queue);
    flags_[signal.address] = std::nullopt;
  }
  order_.RemoveMarker(marker);
}

// PyTorch fills its generator's state on the stream just before a capture, and never waits.
void OrderCheck::Follow(const Capture& capture, const Call& call) {
  if (capture.begins) order_.PresumeFinished(QueueOf(capture, call));
}

void OrderCheck::Follow(const DestroyExecutable& destroy, const Call&) {
  order_.RemoveMarker(MarkerOf(destroy.executable));
}

void OrderCheck::Follow(const SetNode& set, const Call&) {
  // A node of another kind may be an event or a host function, which orders work outside the graph.
  graphs_have_edges_ |= std::holds_alternative<std::monostate>(set.work);
}

void OrderCheck::Follow(const CreateHandle& create, const Call&) {
  if (create.kind == HandleKind::kArray) return;
  const Handle& handle = state_.handles(create.kind).Find(ReadResult(create.result));
  if (create.kind == HandleKind::kStream) {
    order_.AddStream({StreamId{handle.id}, handle.context.id}, !create.is_non_blocking);
  } else if (create.is_shared) {
    shared_events_.insert(handle.id);
  }
}

void OrderCheck::Follow(const DestroyHandle& destroy, const Call& call) {
  if (destroy.kind == HandleKind::kStream) order_.RemoveStream(QueueOf(destroy, call));
  if (destroy.kind != HandleKind::kEvent) return;
  order_.RemoveMarker(call.subject);
  shared_events_.erase(call.subject);
}

void OrderCheck::Follow(const EndContext& end, const Call& call) {
  if (state_.HasEnded(end, call)) order_.RemoveContext(call.context.id);
}

}  // namespace cuvet
