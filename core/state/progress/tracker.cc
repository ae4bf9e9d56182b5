#include "core/state/progress/tracker.h"

#include "absl/cleanup/cleanup.h"
#include "core/base/thread_stack.h"

namespace cuvet {

void ProgressTracker::OnContext(CUcontext context) {
  driver_.Connect();
  if (Method none = Method::kNone; !method_.compare_exchange_strong(none, Method::kCalibrating)) {
    return;
  }
  std::optional<DriverLayout> layout;
  const absl::Cleanup decide = [&] {
    if (layout) counters_.SetLayout(*layout);
    has_missed_counters_ = !layout;
    method_ = layout ? Method::kCounters : Method::kMarks;
  };
  WithLargeStack(
      [&] { driver_.RunIn(context, [&] { layout = DriverLayout::Calibrate(context, driver_); }); });
}

Position ProgressTracker::MarkLaunch(CUstream stream, const Call& call) {
  // A context that cuvet did not see being made may be too busy for the calibration.
  if (Method none = Method::kNone; method_.compare_exchange_strong(none, Method::kMarks)) {
    has_missed_counters_ = true;
  }
  return method() == Method::kMarks ? marks_.AfterLaunch(stream, call) : Position{};
}

void ProgressTracker::Resume(const EndContext& end, Context context, bool may_have_run,
                             bool has_ended) {
  const auto is_gone = [&](const Owner& owner) {
    if (!may_have_run) return false;
    // This also catches a context that cuvet did not see being made.
    if (end.context != nullptr) return owner.handle == end.context;
    if (context.id == ContextId::kNone) return true;
    // Another thread may have started the primary context again by now.
    return owner.context.id == context.id &&
           (has_ended || owner.handle == nullptr || driver_.IdOf(owner.handle) != owner.id);
  };
  counters_.Resume(is_gone, may_have_run && end.green != nullptr ? context.green : GreenId::kNone);
  marks_.Resume(is_gone);
}

Reading ProgressTracker::Read(Position position) const {
  if (position.counter_id == 0) return {};
  return Marks::Owns(position) ? marks_.Read(position) : counters_.Read(position);
}

std::string ProgressTracker::DescribeMethod() const {
  if (method() != Method::kMarks) return "the driver's progress counters";
  const std::string marks = "marks in their streams";
  if (counters_.is_disproved()) {
    return marks + ", since the driver's counters disagreed with the program's calls";
  }
  return has_missed_counters_ ? marks + ", since the driver's counters were not found" : marks;
}

}  // namespace cuvet
