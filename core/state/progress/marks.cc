#include "core/state/progress/marks.h"

#include <algorithm>

namespace cuvet {
namespace {

// Without a backlog, marks take at most 1/kTimePerMarkTime of a thread's time. Unused budget
// accumulates for up to kLongestSaving.
constexpr int kTimePerMarkTime = 50;
constexpr std::chrono::milliseconds kLongestSaving(50);
// A mark that takes longer than this was interrupted, and is not to blame for the rest.
constexpr std::chrono::microseconds kLongestMark(100);
// An idle stream passes a mark within about 10 µs.
constexpr std::chrono::microseconds kShortestBacklog(50);
constexpr size_t kMostPendingNoted = 8;

}  // namespace

Position Marks::AfterLaunch(CUstream stream, const Call& call) {
  if (pauses_ != 0) return {};
  MarkBuffer* buffer = cache_.Get(static_cast<Address>(call.context.id),
                                  [&] { return FindOrPinBuffer(stream, call.context); });
  if (buffer == nullptr || buffer->device_address == 0) return {};
  Thread& thread = threads_.Mine();
  StreamMarks& marks = thread.streams[SlotOf<std::extent_v<decltype(thread.streams)>>(
      static_cast<Address>(call.stream))];
  if (marks.stream != call.stream || marks.counter_id != buffer->counter_id) {
    marks = {call.stream, buffer->counter_id};
  }
  std::erase_if(marks.pending, [&](const PendingMark& each) { return buffer->IsDone(each.mark); });
  const Clock::time_point start = Clock::now();
  const bool has_backlog =
      !marks.pending.empty() && start - marks.pending.front().enqueued > kShortestBacklog;
  if (!has_backlog && start < thread.paid_until) return {};

  const uint32_t mark = Enqueue(stream, *buffer);
  if (!has_backlog) {
    thread.paid_until =
        std::max(thread.paid_until, start - kLongestSaving) +
        std::min<Clock::duration>(Clock::now() - start, kLongestMark) * kTimePerMarkTime;
  }
  if (mark == 0) return {};
  if (marks.pending.size() < kMostPendingNoted) marks.pending.push_back({mark, start});
  return {marks.counter_id, mark - 1, mark};
}

uint32_t Marks::Enqueue(CUstream stream, MarkBuffer& buffer) {
  const uint32_t mark = ++buffer.last_mark;
  const uint32_t place = mark % MarkBuffer::kPlaces;
  uint32_t previous = buffer.written[place];
  if (mark == 0 || !buffer.enqueued[place].compare_exchange_strong(previous, mark)) return 0;
  if (driver_.EnqueueWrite(stream, buffer.device_address + place * sizeof(uint32_t), mark)) {
    return mark;
  }
  buffer.enqueued[place] = previous;
  return 0;
}

Marks::MarkBuffer* Marks::FindOrPinBuffer(CUstream stream, Context context) {
  if (context.id == ContextId::kNone) return nullptr;
  const Owner owner = driver_.OwnerOf(stream, context);
  MarkBuffer* buffer = nullptr;
  {
    const std::lock_guard lock(mutex_);
    const auto of = [&](ContextId id) {
      return std::ranges::find_if(buffers_,
                                  [&](const auto& each) { return each->owner.context.id == id; });
    };
    if (const auto known = of(context.id); known != buffers_.end()) return known->get();
    const auto free = of(ContextId::kNone);
    buffer =
        (free != buffers_.end() ? *free : buffers_.emplace_back(std::make_unique<MarkBuffer>()))
            .get();
    // The marks of a context that faulted were never written.
    for (uint32_t place = 0; place < MarkBuffer::kPlaces; ++place) {
      buffer->enqueued[place] = buffer->written[place].load();
    }
    buffer->owner = owner;
    buffer->counter_id = next_counter_id_++;
  }
  // Other threads' launches go unmarked meanwhile, and for good if this fails.
  driver_.RunIn(owner.handle, [&] {
    buffer->device_address = driver_.Pin(buffer->written, sizeof(buffer->written)).value_or(0);
  });
  return buffer;
}

Reading Marks::Read(Position position) const {
  const std::lock_guard lock(mutex_);
  for (const std::unique_ptr<MarkBuffer>& buffer : buffers_) {
    if (buffer->counter_id != position.counter_id) continue;
    return {buffer->IsDone(position.after) ? Stage::kFinished : Stage::kUnfinished};
  }
  return {};
}

void Marks::Resume(absl::FunctionRef<bool(const Owner&)> has_ended) {
  const std::lock_guard lock(mutex_);
  for (const std::unique_ptr<MarkBuffer>& buffer : buffers_) {
    if (buffer->owner.context.id == ContextId::kNone || !has_ended(buffer->owner)) continue;
    buffer->owner = {};
    buffer->device_address = 0;
    cache_.Invalidate();
  }
  --pauses_;
}

}  // namespace cuvet
