#ifndef CUVET_CORE_STATE_PROGRESS_TRACKER_H_
#define CUVET_CORE_STATE_PROGRESS_TRACKER_H_

#include <atomic>
#include <string_view>

#include "core/state/progress/channel_counters.h"
#include "core/state/progress/marks.h"

namespace cuvet {

// Gives each launch a position, by which it can later be told how far the GPU has got with it. It
// uses the driver's counters where they can be found and keep proving right, and otherwise marks.
// All that a launch reads of it lies in its first cache line.
class alignas(kCacheLineBytes) ProgressTracker {
 public:
  enum class Method : uint8_t { kNone, kCalibrating, kCounters, kMarks };

  ProgressTracker(ProgressDriver& driver, bool may_use_counters)
      : method_(may_use_counters ? Method::kNone : Method::kMarks),
        counters_(driver),
        driver_(driver),
        marks_(driver) {}

  // Call when the program has been given a context. The first is used to look for the counters.
  void OnContext(CUcontext context);

  void BeforeLaunch(CUstream stream, const Call& call) {
    if (method_.load(std::memory_order_acquire) == Method::kCounters)
      counters_.BeforeLaunch(stream, call);
  }

  // For a launch that was not captured.
  Position AfterLaunch(CUstream stream, const Call& call) {
    if (method() == Method::kCounters) [[likely]] {
      return counters_.AfterLaunch(stream, call);
    }
    return MarkLaunch(stream, call);
  }

  // For a wait for the call's stream, or with none for all of `context`, that has succeeded.
  void AfterWait(const Call& call, Context context) {
    if (method() == Method::kCounters) counters_.CheckAfterWait(call, context);
  }

  // Call before any call that may end a context, and then Resume.
  void Pause() {
    counters_.Pause();
    marks_.Pause();
  }
  // `context` is the one that the call was about, if cuvet knows it. `may_have_run` is false if the
  // call was refused, and `has_ended` is what the state makes of it.
  void Resume(const EndContext& end, Context context, bool may_have_run, bool has_ended);

  Reading Read(Position position) const;

  // Whether the position's reading is known to mean the same on this GPU as where it was tried.
  bool IsProven(Position position, int device) const {
    return Marks::Owns(position) || driver_.WereCountersTriedOn(device);
  }

  Method method() const {
    const Method method = method_.load(std::memory_order_acquire);
    return method == Method::kCounters && counters_.is_disproved() ? Method::kMarks : method;
  }

  // Why marks stand in for the counters. Empty if they do not, or were asked for.
  std::string_view WhyMarks() const;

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
