#include "core/state/graph/capture_table.h"

#include <algorithm>
#include <utility>

#include "core/base/per_thread.h"

namespace cuvet {

void CaptureTable::Recount() const {
  active_ = std::ranges::count(captures_, false, &OngoingCapture::is_ending);
}

bool CaptureTable::ForbidAllocation(CUstreamCaptureMode thread_mode) const {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(captures_, [&](const OngoingCapture& capture) {
    if (capture.thread == ThreadSerial()) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture.mode;
  });
}

void CaptureTable::Add(const OngoingCapture& capture) {
  const std::lock_guard lock(mutex_);
  captures_.push_back(capture);
  latest_start_ = Now();
  FinishWork();
  Recount();
}

void CaptureTable::MarkEnding(StreamId stream) {
  const std::lock_guard lock(mutex_);
  for (OngoingCapture& capture : captures_) capture.is_ending |= capture.stream == stream;
  Recount();
}

std::vector<CUgraph> CaptureTable::RemoveIf(
    absl::FunctionRef<bool(const OngoingCapture&)> is_over) {
  const std::lock_guard lock(mutex_);
  std::vector<CUgraph> graphs;
  std::erase_if(captures_, [&](const OngoingCapture& capture) {
    if (!is_over(capture)) return false;
    graphs.push_back(capture.graph);
    return true;
  });
  Recount();
  return graphs;
}

std::optional<OngoingCapture> CaptureTable::Find(StreamId stream) const {
  const std::lock_guard lock(mutex_);
  const auto capture = std::ranges::find(captures_, stream, &OngoingCapture::stream);
  return capture != captures_.end() ? std::optional(*capture) : std::nullopt;
}

CaptureTable::Damage CaptureTable::Assess(StreamId ended, bool is_probe) const {
  const std::lock_guard lock(mutex_);
  Damage damage;
  const auto blame = [&](OngoingCapture& capture) {
    damage.has_invalid_capture = true;
    if (!std::exchange(capture.was_blamed, true) && !damage.fresh) damage.fresh = capture;
  };
  const auto own = std::ranges::find(captures_, ended, &OngoingCapture::stream);
  if (own != captures_.end()) {
    // A call to end the capture from the wrong thread leaves the capture active.
    own->is_ending = own->has_failed =
        driver_.CaptureStatus(own->handle) == CU_STREAM_CAPTURE_STATUS_NONE;
    Recount();
    blame(*own);
    return damage;
  }
  std::vector<OngoingCapture*> out_of_reach;
  for (OngoingCapture& capture : captures_) {
    if (capture.is_ending) continue;
    if (capture.handle == CU_STREAM_PER_THREAD && capture.thread != ThreadSerial()) {
      if (capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL) out_of_reach.push_back(&capture);
    } else if (driver_.CaptureStatus(capture.handle) == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
      blame(capture);
    }
  }
  // The driver cannot be asked about another thread's default stream.
  if (!damage.has_invalid_capture && !is_probe) {
    for (OngoingCapture* capture : out_of_reach) blame(*capture);
  }
  return damage;
}

}  // namespace cuvet
