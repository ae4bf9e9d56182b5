#include "core/checks/guard/guard_check.h"

#include <algorithm>
#include <cstring>

#include "core/operations/span.h"
#include "core/report/reporter.h"

namespace cuvet {
namespace {

// Far beyond any device, and far from overflowing when rounded up.
constexpr size_t kLargestGuarded = size_t{1} << 44;

// The operations hold the program's out-pointers as const, since the rest of the core only reads.
template <typename Value>
void StoreAnswer(const void* place, Value value) {
  if (place != nullptr) std::memcpy(const_cast<void*>(place), &value, sizeof(Value[1]));
}

// Whether CUDA IPC works: the driver refuses mapped pages, and an importer would get any padding.
bool CanBeShared(const Block& block) {
  return !block.is_mapped() && block.user.start == block.backing.start;
}

}  // namespace

GuardCheck::GuardCheck(const CheckContext& context)
    : driver_(*context.drivers.guard),
      state_(context.state),
      calls_(context.calls),
      settings_{size_t{context.options.guard_budget} << 20, context.options.guard_pages},
      sink_(context.sink) {
  context.state.SetOwnAllocations(blocks_);
}

bool GuardCheck::AnswerAttribute(CUpointer_attribute attribute, void* place,
                                 const BlockTable::Entry& entry) const {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      StoreAnswer(place, entry.heap->context());
      return true;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      StoreAnswer(place, entry.block.user.start);
      return true;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      StoreAnswer(place, entry.block.user.size);
      return true;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      if (!entry.block.is_mapped()) return false;
      StoreAnswer(place, unsigned{HasSyncMemops(entry.block.user.start)});
      return true;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      // Overwrites only the first byte of the driver's answer, whose width is not documented.
      if (!CanBeShared(entry.block)) StoreAnswer(place, false);
      return false;
    default:
      return false;
  }
}

std::shared_ptr<GuardedHeap> GuardCheck::HeapOf(Context context, CUcontext handle) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = heaps_.find(context.id); known != heaps_.end()) return known->second;
  }
  // Outside the lock, as the first call to the driver waits for the loader.
  if (handle == nullptr || context.id == ContextId::kNone || driver_.IsGreen(handle)) {
    return nullptr;
  }
  auto heap =
      std::make_shared<GuardedHeap>(driver_, quarantine_, handle, context.device, settings_);
  const std::lock_guard lock(mutex_);
  return heaps_.try_emplace(context.id, std::move(heap)).first->second;
}

Answer GuardCheck::Intercept(const Allocate& allocate, const Call& call) {
  pending_frees_.ReleaseFinished(&call);
  if (allocate.kind != MemoryKind::kDevice || allocate.null_argument != nullptr ||
      allocate.bytes > kLargestGuarded || IsRuleUnsupported(Rule::kGuardOverrun)) {
    return std::nullopt;
  }
  // If a capture forbids the allocation, let the driver refuse it and invalidate the capture.
  if (state_.captures().any() && state_.captures().ForbidAllocation(driver_.ThreadCaptureMode())) {
    return std::nullopt;
  }
  const bool is_pitched = allocate.pitch != nullptr;
  const size_t element = allocate.element_bytes;
  if (is_pitched && element != 4 && element != 8 && element != 16) return std::nullopt;
  const size_t pitch = is_pitched ? RoundUpTo(kGuardAlignment, allocate.bytes) : allocate.bytes;
  size_t bytes = 0;
  if (__builtin_mul_overflow(pitch, allocate.rows, &bytes) || bytes == 0 ||
      bytes > kLargestGuarded) {
    return std::nullopt;
  }

  const CUcontext current = state_.driver().CurrentContext().value_or(nullptr);
  std::shared_ptr<GuardedHeap> heap = HeapOf(call.context, current);
  if (heap == nullptr || heap->context() != current) return std::nullopt;
  std::optional<Block> block = heap->Allocate(bytes);
  if (!block && heap->is_out_of_memory() && pending_frees_.AwaitAllOf(*heap, call))
    block = heap->Allocate(bytes);
  if (!block) return std::nullopt;
  blocks_.Add(*block, std::move(heap));
  if (block->is_fenced()) {
    ++fenced_;
  } else if (block->has_canaries()) {
    ++padded_;
  }
  StoreAnswer(allocate.result, block->user.start);
  StoreAnswer(allocate.pitch, pitch);
  return CUDA_SUCCESS;
}

void GuardCheck::Observe(const Allocate& allocate, const Call&) {
  // Imported memory comes without a size.
  if (!IsHostMemory(allocate.kind) && allocate.bytes != 0) ++allocations_;
}

void GuardCheck::Observe(const SetNode& set, const Call& call) {
  if (const auto* allocate = std::get_if<Allocate>(&set.work)) Observe(*allocate, call);
}

Answer GuardCheck::Intercept(const Free& free, const Call& call) {
  using Way = Free::Way;
  if (free.way != Way::kFree && free.way != Way::kFreeAsync && free.way != Way::kUnmap) {
    return std::nullopt;
  }
  const std::optional<BlockTable::Entry> found = blocks_.Find(free.address);
  if (!found) return std::nullopt;
  // Refuse what the driver would. A captured free can free only a graph's own memory.
  if (free.address != found->block.user.start || free.way == Way::kUnmap || call.capturing) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const CUevent done = free.stream ? driver_.MarkEndOf(StreamOf(free, call)) : nullptr;
  if (done == nullptr) {
    if (const Status error = WaitBeforeFree(free, call, *found->heap)) return error;
  }
  const std::optional<BlockTable::Entry> entry = blocks_.MarkFreed(free.address);
  if (!entry) {  // Another thread has freed it too.
    if (done != nullptr) driver_.DestroyEvent(done);
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (done != nullptr) {
    pending_frees_.Add(*entry, done, call);
  } else {
    blocks_.Remove(entry->block);
    for (const Damage& damage : entry->heap->Release(free.address)) {
      inspector_.Report(damage, entry->exposure, &call);
    }
  }
  pending_frees_.ReleaseFinished(&call);
  return CUDA_SUCCESS;
}

Status GuardCheck::WaitBeforeFree(const Free& free, const Call& call, GuardedHeap& heap) {
  if (free.stream) return driver_.WaitForStream(StreamOf(free, call));
  for (const CUcontext user : heap.Users()) {
    const Status error = driver_.WaitAsFree(user, has_captured_);
    if (error != CUDA_SUCCESS && user == heap.context()) return error;
  }
  return CUDA_SUCCESS;
}

Answer GuardCheck::Intercept(const MemoryQuery& query, const Call& call) {
  using Asks = MemoryQuery::Asks;
  if (query.null_argument != nullptr || query.asks == Asks::kAttributes) return std::nullopt;
  const std::optional<BlockTable::Entry> entry = blocks_.Find(query.address);
  if (!entry) return std::nullopt;
  const AddressRange user = entry->block.user;
  if (!user.Contains(query.address)) {
    return query.asks == Asks::kRange ? CUDA_ERROR_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
  }
  switch (query.asks) {
    case Asks::kAttribute:
      return AnswerAttribute(query.attribute, query.answer, *entry) ? Answer(CUDA_SUCCESS)
                                                                    : std::nullopt;
    case Asks::kRange:
      StoreAnswer(query.range_start, user.start);
      StoreAnswer(query.range_size, user.size);
      return CUDA_SUCCESS;
    case Asks::kIpcHandle:
      return RefuseIpc(entry->block, call);
    case Asks::kToSet:
      if (!entry->block.is_mapped() || !query.sets_sync_memops) return std::nullopt;
      if (*query.sets_sync_memops) entry->heap->AwaitSynchronousCalls();
      return CUDA_SUCCESS;
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

void GuardCheck::Observe(const MemoryQuery& query, const Call&) {
  if (query.answer == nullptr && query.answers == nullptr) return;
  const std::optional<BlockTable::Entry> entry = blocks_.Find(query.address);
  if (!entry || !entry->block.user.Contains(query.address)) return;
  if (query.answer != nullptr) AnswerAttribute(query.attribute, query.answer, *entry);
  for (size_t i = 0; i < query.attributes.size(); ++i) {
    AnswerAttribute(query.attributes[i], query.answers[i], *entry);
  }
}

Answer GuardCheck::RefuseIpc(const Block& block, const Call& call) {
  if (CanBeShared(block)) return std::nullopt;
  sink_.Report({.rule = Rule::kApiError,
                .message = "failed because of guard=1, whose memory cannot be shared through IPC",
                .hint = "add guard_pages=0, which keeps the canaries and lets IPC work",
                .severity = Severity::kNote,
                .trace = state_.traces().Capture(call.api, call.origin)});
  return CUDA_ERROR_INVALID_VALUE;
}

bool GuardCheck::IsOutOfBounds(const Operand& operand, const Extent& extent) const {
  if (operand.form != Operand::Form::kPointer || extent.empty()) return false;
  const std::optional<Span> span = Span::Of(operand, extent);
  if (!span) return false;
  const CachedRegion cached = state_.memory().FindCached(operand.address);
  if (cached.is == Region::Is::kCuda && span->end <= cached.end) return false;
  const std::optional<BlockTable::Entry> entry = blocks_.Find(span->begin);
  return entry && (span->begin < entry->block.user.start || span->end > entry->block.user.end());
}

bool GuardCheck::IsOutOfBounds(const Copy& copy) const {
  // An array copy's width in elements is treated as bytes, which can only understate the access.
  return IsOutOfBounds(copy.dst, copy.extent) || IsOutOfBounds(copy.src, copy.extent);
}

Answer GuardCheck::Intercept(const Batch<Copy>& batch, const Call&) {
  return RefuseIf(
      std::ranges::any_of(batch.items, [&](const Copy& copy) { return IsOutOfBounds(copy); }));
}

Answer GuardCheck::Intercept(const SetNode& set, const Call& call) {
  if (const auto* batch = std::get_if<Batch<Copy>>(&set.work)) return Intercept(*batch, call);
  const auto* copy = std::get_if<Copy>(&set.work);
  const auto* fill = std::get_if<Fill>(&set.work);
  return RefuseIf((copy != nullptr && IsOutOfBounds(*copy)) ||
                  (fill != nullptr && IsOutOfBounds(*fill)));
}

void GuardCheck::Intercept(const Launch& launch, const Call& call) {
  if (blocks_.has_exposure() && !call.uses_destroyed_handle && call.kernel != nullptr &&
      !state_.captures().any()) {
    inspector_.BeforeLaunch(launch, call);
  }
}

void GuardCheck::Observe(const Launch& launch, const Call& call) {
  if (call.capturing) return;
  blocks_.Expose(launch, call);
  AfterLaunch(call);
}

void GuardCheck::Observe(const Batch<Launch>& batch, const Call& call) {
  for (const Launch& launch : batch.items) Observe(launch, state_.ResolveItem(launch, call));
}

void GuardCheck::Observe(const LaunchGraph&, const Call& call) {
  if (call.capturing) return;
  blocks_.ExposeToGraph(call);
  AfterLaunch(call);
}

void GuardCheck::Observe(const Wait& wait, const Call& call) {
  pending_frees_.ReleaseFinished(&call);
  // A query must not block, and nothing is read during a capture.
  if (wait.is_query || state_.captures().any()) return;
  const Context context = state_.ContextOf(wait, call);
  // A wait for an event or a green context does not prove that earlier launches are done: time 0.
  const bool is_for_green = !wait.stream && context.green != GreenId::kNone;
  const Ticks time = wait.events[0] == nullptr && !is_for_green ? call.started : 0;
  inspector_.AfterWait({context.id, call.stream, time}, call, /*is_rationed=*/true);
}

bool GuardCheck::HasSyncMemops(Address address) const {
  const std::optional<Allocation> allocation = state_.memory().table().Find(address);
  return allocation && allocation->has_sync_memops;
}

void GuardCheck::FinishSynchronousCall(const Operation& operation,
                                       std::initializer_list<Operand> operands, const Call& call) {
  std::shared_ptr<GuardedHeap> heap;
  for (const Operand& operand : operands) {
    if (operand.form != Operand::Form::kPointer) continue;
    const std::optional<BlockTable::Entry> entry = blocks_.Find(operand.address);
    if (!entry || !entry->block.is_mapped()) continue;
    if (HasSyncMemops(operand.address)) {
      driver_.WaitForStream(StreamOf(operation, call));
      return;
    }
    heap = entry->heap;
  }
  if (heap != nullptr && heap->context() == state_.driver().CurrentContext()) {
    heap->NoteSynchronousCall(StreamOf(operation, call));
  }
}

void GuardCheck::Observe(const Fill& fill, const Call& call) {
  if (!fill.is_async && !call.capturing) FinishSynchronousCall(fill, {fill.dst}, call);
}

void GuardCheck::Observe(const Copy& copy, const Call& call) {
  if (copy.is_async) return;
  pending_frees_.ReleaseFinished(&call);
  if (!copy.WaitsForItsStream() || state_.memory().FindCached(copy.dst.address).IsDeviceOnly()) {
    if (!call.capturing) FinishSynchronousCall(copy, {copy.dst, copy.src}, call);
    return;
  }
  if (state_.captures().any()) return;
  inspector_.AfterWait({call.context.id, call.stream, call.started}, call, /*is_rationed=*/true);
}

void GuardCheck::OnExit(ExitStage stage) {
  if (stage == ExitStage::kMainThreadEnds && calls_.IsDriverHeld()) {
    sink_.reporter().MarkUnavailable("canaries at the exit, as a thread was held up inside CUDA");
  } else if (stage == ExitStage::kMainThreadEnds) {
    pending_frees_.ReleaseFinished(nullptr);
    inspector_.Sweep(nullptr, nullptr);
  } else if (stage == ExitStage::kProcessEnds) {
    const uint64_t fenced = fenced_;
    const uint64_t padded = padded_;
    const uint64_t unguarded = std::max(allocations_.load(), fenced + padded) - fenced - padded;
    sink_.reporter().AmendSummary(
        [&](Summary& summary) { summary.guard = {fenced, padded, unguarded}; });
  }
}

void GuardCheck::AfterLaunch(const Call& call) {
  if (!state_.launches_block()) return;
  inspector_.AfterWait({call.context.id, StreamId::kNone, Now()}, call, /*is_rationed=*/false);
}

void GuardCheck::Observe(const PeerAccess& access, const Call& call) {
  const std::shared_ptr<GuardedHeap> owner =
      HeapOf(state_.contexts().Find(access.peer), access.peer);
  const CUcontext current = state_.driver().CurrentContext().value_or(nullptr);
  // Give the accessing context a heap too, which remembers its handle for when the context ends.
  const std::shared_ptr<GuardedHeap> user = HeapOf(call.context, current);
  if (owner == nullptr) return;
  owner->SetPeer(user != nullptr ? user->context() : current, call.context.device, access.enable);
}

void GuardCheck::Intercept(const EndContext& end, const Call& call) {
  pending_frees_.ReleaseFinished(&call);
  pending_frees_.BeforeEndOf(call.context.id);
  // Libraries release the primary context often, and mostly without ending it.
  if (end.only_if_unused) {
    inspector_.AfterWait({}, call, /*is_rationed=*/true);
  } else if (const std::shared_ptr<GuardedHeap> heap = HeapOf(call.context)) {
    inspector_.Sweep(heap.get(), &call);
  }
}

void GuardCheck::Observe(const EndContext& end, const Call& call) {
  const std::shared_ptr<GuardedHeap> ended = HeapOf(call.context);
  const bool has_ended = state_.HasEnded(end, call);
  pending_frees_.AfterEndOf(call.context.id, has_ended, ended.get());
  if (ended == nullptr || !has_ended) return;
  std::vector<std::shared_ptr<GuardedHeap>> others;
  {
    const std::lock_guard lock(mutex_);
    heaps_.erase(call.context.id);
    for (const auto& [id, heap] : heaps_) others.push_back(heap);
  }
  for (const auto& other : others) other->SetPeer(ended->context(), ended->device(), false);
  blocks_.RemoveAllOf(*ended);
  ended->ReleaseAfterContext();
}

}  // namespace cuvet
