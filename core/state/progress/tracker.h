#ifndef CUVET_CORE_STATE_PROGRESS_TRACKER_H_
#define CUVET_CORE_STATE_PROGRESS_TRACKER_H_

#include <atomic>

#include "core/state/progress/channel_counters.h"
#include "core/state/progress/marks.h"

namespace cuvet {

// Gives each launch a Position, which later tells how far the GPU has got with it. Uses the
// driver's counters while they can be found and prove right, and marks otherwise. The fields that a
// launch reads all lie in the first cache line.
class alignas(kCacheLineBytes) ProgressTracker {
 public:
  enum class Method : uint8_t { kNone, kCalibrating, kCounters, kMarks };

  ProgressTracker(ProgressDriver& driver, bool may_use_counters)
      : method_(may_use_counters ? Method::kNone : Method::kMarks),
        counters_(driver),
        driver_(driver),
        marks_(driver) {}

  // Call when the program gets a context. The first context is used to search for the counters.
  void OnContext(CUcontext context);

  [[gnu::always_inline]] void BeforeLaunch(const Operation& launch, const Call& call) {
    if (method_.load(std::memory_order_acquire) == Method::kCounters) [[likely]] {
      counters_.BeforeLaunch(launch, call);
    }
  }

  // Call only for a launch that was not captured.
  [[gnu::always_inline]] Position AfterLaunch(const Operation& launch, const Call& call) {
    if (method() == Method::kCounters) [[likely]] {
      return counters_.AfterLaunch(launch, call);
    }
    return MarkLaunch(StreamOf(launch, call), call);
  }

  // Call after a successful wait for the call's stream, or for all of `context` if it has none.
  void AfterWait(const Call& call, Context context) {
    if (method() == Method::kCounters) counters_.CheckAfterWait(call, context);
  }

  // Call before any call that may end a context, and then Resume.
  void Pause() {
    counters_.Pause();
    marks_.Pause();
  }
  // `context` is the one that the call named, if cuvet knows it. `may_have_run` is false if CUDA
  // refused the call. `has_ended` is the result of State::HasEnded.
  void Resume(const EndContext& end, Context context, bool may_have_run, bool has_ended);

  Reading Read(Position position) const;

  // Whether readings of this position are known to be trustworthy on this device.
  bool IsProven(Position position, int device) const {
    return Marks::Owns(position) || driver_.WereCountersTriedOn(device);
  }

  [[gnu::always_inline]] Method method() const {
    if (counters_.is_disproved()) [[unlikely]] {
      return Method::kMarks;
    }
    return method_.load(std::memory_order_acquire);
  }

  // Completes "launches were followed by". Says why, if marks were not the user's choice.
  std::string DescribeMethod() const;

 private:
  Position MarkLaunch(CUstream stream, const Call& call);

  std::atomic<Method> method_;
  std::atomic<bool> has_missed_counters_ = false;
  ChannelCounters counters_;
  ProgressDriver& driver_;
  Marks marks_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_TRACKER_H_
