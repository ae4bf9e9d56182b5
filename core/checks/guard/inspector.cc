#include "core/checks/guard/inspector.h"

#include <algorithm>

#include "core/checks/guard/blame.h"

namespace cuvet {
namespace {

// Reading canaries after waits takes at most 1/50 of run time; unused time accrues for up to 5 s.
constexpr int kTimePerLookTime = 50;
constexpr std::chrono::seconds kLongestSavingForLooks(5);

}  // namespace

void Inspector::AfterWait(const Completion& completion, const Call& call, bool is_rationed) {
  if (!blocks_.has_exposure()) return;
  if (!is_rationed) return Inspect(blocks_.Due(completion, SIZE_MAX), completion, &call);
  const std::unique_lock lock(rationing_, std::try_to_lock);
  const Clock::time_point start = Clock::now();
  if (!lock || start < paid_until_) return;
  Inspect(blocks_.Due(completion, Canaries::kBatchBlocks), completion, &call);
  paid_until_ = std::max(paid_until_, start - kLongestSavingForLooks) +
                (Clock::now() - start) * kTimePerLookTime;
}

void Inspector::BeforeLaunch(const Launch& launch, const Call& call) {
  std::vector<BlockTable::Entry> due = blocks_.DueBefore(launch, call);
  if (due.empty()) return;
  // In a peer's context, the handle of a default stream would mean another stream.
  const CUcontext current = state_.driver().CurrentContext().value_or(nullptr);
  std::erase_if(due,
                [&](const BlockTable::Entry& entry) { return entry.heap->context() != current; });
  if (due.empty()) return;
  const Completion completion = {call.context.id, call.stream, Now()};
  if (due[0].heap->WaitUntilIdle(StreamOf(launch, call)))
    Inspect(std::move(due), completion, &call);
}

bool Inspector::InspectFreed(const BlockTable::Entry& entry, const Call* call) {
  if (!entry.block.has_canaries()) return true;
  const auto damages = entry.heap->Inspect({&entry.block.user.start, 1});
  if (!damages) return false;
  for (const Damage& damage : *damages) Report(damage, entry.exposure, call);
  return true;
}

void Inspector::Sweep(const GuardedHeap* heap, const Call* call) {
  Inspect(blocks_.WithCanaries(heap), {}, call);
}

void Inspector::Inspect(std::vector<BlockTable::Entry> entries, const Completion& completion,
                        const Call* call) {
  std::ranges::stable_sort(entries, {}, &BlockTable::Entry::heap);
  for (std::span rest(entries); !rest.empty();) {
    size_t count = 1;
    while (count < std::min(rest.size(), Canaries::kBatchBlocks) &&
           rest[count].heap == rest[0].heap) {
      ++count;
    }
    InspectBatch(rest.first(count), completion, call);
    rest = rest.subspan(count);
  }
}

void Inspector::InspectBatch(std::span<const BlockTable::Entry> batch, const Completion& completion,
                             const Call* call) {
  std::vector<Address> starts;
  for (const BlockTable::Entry& entry : batch) starts.push_back(entry.block.user.start);
  const Ticks time = Now();
  const std::optional<std::vector<Damage>> damages = batch[0].heap->Inspect(starts);
  if (!damages) return;
  for (const Damage& damage : *damages) {
    // Looked up afresh, as a launch may have come since the batch was chosen.
    const auto entry = blocks_.Find(damage.block.user.start);
    Report(damage, entry ? entry->exposure : Exposure{}, call);
  }
  for (const Address start : starts) blocks_.MarkInspected(start, time, completion);
}

void Inspector::Report(const Damage& damage, Exposure exposure, const Call* call) {
  AddressRange user = damage.block.user;
  // Padding that is changed only at its far end was reached from the allocation after it.
  if (!damage.block.is_fenced() && damage.changed.end() == damage.block.backing.end() &&
      damage.changed.start != user.end()) {
    const auto next = blocks_.Find(damage.changed.end());
    if (next && next->block.user.start == damage.changed.end()) {
      user = next->block.user;
      exposure = next->exposure;
    }
  }
  const AllocationTable& table = state_.memory().table();
  Allocation allocation = {.base = user.start, .size = user.size};
  if (const auto live = table.Find(user.start)) {
    allocation = *live;
  } else if (const auto freed = table.FindFreed(user.start)) {
    allocation = freed->allocation;
  }
  std::optional<Trace> noticed;
  if (call != nullptr) noticed = state_.traces().Capture(call->api, call->origin);
  const Blame blame = ExplainOverrun(allocation, damage.changed, exposure, noticed, state_);
  for (const KernelId suspect : blame.suspects) blocks_.WatchLonger(suspect);
  sink_.Report(blame.finding);
}

}  // namespace cuvet
