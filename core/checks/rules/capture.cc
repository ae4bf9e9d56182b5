// Calls that CUDA refuses because a stream is being captured.
#include "absl/strings/str_cat.h"
#include "core/base/per_thread.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

struct Cause {
  std::string_view action;  // Comes before "which invalidates the capture".
  std::string_view hint;
};

constexpr std::string_view kHintForWaiting =
    "captured work is only recorded, so there is nothing to wait for or to read yet: end the "
    "capture and launch its graph first";

// A call that has nothing to do with the captured streams, but that the capture's mode forbids.
Cause ForbiddenByMode(const OngoingCapture& capture) {
  if (capture.thread != ThreadSerial()) {
    return {"is not allowed while another thread captures in global mode",
            "capture with cudaStreamCaptureModeThreadLocal, or exempt this thread with "
            "cudaThreadExchangeStreamCaptureMode"};
  }
  return {"is not allowed during a stream capture",
          "it is no part of the graph, and a replay would not repeat it: move it out of the "
          "capture, allocate and free with cudaMallocAsync and cudaFreeAsync on the captured "
          "stream, or capture with cudaStreamCaptureModeRelaxed"};
}

Cause Unsupported(const Wait* wait, const Call& call, const OngoingCapture& capture) {
  if (call.capturing) {
    if (wait == nullptr) return {"cannot be captured", "move it before or after the capture"};
    return {wait->is_query ? "queries a stream that is being captured"
                           : "waits for a stream that is being captured",
            kHintForWaiting};
  }
  if (wait != nullptr && !wait->stream && wait->events[0] == nullptr) {
    return {"waits for the whole device while one of its streams is being captured",
            kHintForWaiting};
  }
  return ForbiddenByMode(capture);
}

// Why the call invalidated the capture. `wait` is null unless the call is a wait or a query.
Cause CauseOf(const Wait* wait, const Call& call, const OngoingCapture& capture) {
  switch (call.status) {
    case CUDA_ERROR_STREAM_CAPTURE_MERGE:
      return {"would merge two separate captures",
              "a captured stream can wait only for events of its own capture"};
    case CUDA_ERROR_STREAM_CAPTURE_UNMATCHED:
      return {"was given a stream that only joined the capture",
              "end the capture on the stream on which it began"};
    case CUDA_ERROR_STREAM_CAPTURE_UNJOINED:
      return {"finds captured work on a stream that was not joined back",
              "record an event on each forked stream, and make the capturing stream wait for it"};
    case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
      return {"makes captured work depend on work outside its capture",
              "wait for the event before the capture begins, or pass cudaEventWaitExternal"};
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
      return {"uses the legacy default stream while a blocking stream is being captured",
              "give it the captured stream, in its Async form if it has one; or, if it is no part "
              "of the graph, create that stream with cudaStreamNonBlocking"};
    case CUDA_ERROR_CAPTURED_EVENT:
      return {"uses an event that was last recorded in a capture",
              "such an event only orders the graph's nodes; to wait for it or time it after a "
              "replay, record it with cudaEventRecordExternal"};
    case CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD:
      return {"comes from another thread than the one that began the capture",
              "end it on the same thread, or capture with cudaStreamCaptureModeRelaxed"};
    default:
      return Unsupported(wait, call, capture);
  }
}

RelatedCall BeginningOf(const OngoingCapture& capture, const State& state) {
  return {capture.thread == ThreadSerial() ? "the capture was begun"
                                           : "the capture was begun on another thread",
          state.traces().Find(capture.began_at)};
}

MaybeFinding ExplainDamage(const Operation& operation, const Wait* wait, StreamId ended,
                           const Call& call, const State& state) {
  const auto [has_invalid_capture, fresh] = state.captures().Assess(ended, operation.is_probe);
  if (!fresh) {
    const bool is_unexplained = !has_invalid_capture && !operation.is_probe &&
                                call.outer == nullptr &&
                                call.status != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return is_unexplained ? MaybeFinding(DescribeFailure(call, state)) : std::nullopt;
  }
  Finding finding{.rule = Rule::kCaptureInvalidated,
                  .detail = "the capture gives no graph, and work added to it from now on fails",
                  .related = {BeginningOf(*fresh, state)}};
  if (call.status != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
    const auto [action, hint] = CauseOf(wait, call, *fresh);
    finding.message = absl::StrCat(action, ", which invalidates the capture");
    finding.hint = hint;
    return finding;
  }
  if (call.follows_refused_work) return std::nullopt;
  finding.message = "finds that an earlier call has invalidated the capture";
  finding.hint = "check the result of each call since the capture began, on every thread";
  return finding;
}

MaybeFinding ExplainAllocatorCall(const Operation& operation, bool is_for_device, const Call& call,
                                  const State& state) {
  MaybeFinding found = ExplainDamage(operation, nullptr, StreamId::kNone, call, state);
  if (found && is_for_device && state.host().is_uncached &&
      call.status == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    found->hint = absl::StrCat(
        "if a framework made this call, --uncached is the cause, since its cache would have served "
        "the capture: run without that flag, or without graphs. Otherwise, ",
        found->hint);
  }
  return found;
}

}  // namespace

MaybeFinding ExplainCaptureFailure(const Allocate& allocate, const Call& call, const State& state) {
  return ExplainAllocatorCall(allocate, allocate.kind == MemoryKind::kDevice, call, state);
}

MaybeFinding ExplainCaptureFailure(const Free& free, const Call& call, const State& state) {
  return ExplainAllocatorCall(free, free.way == Free::Way::kFree, call, state);
}

MaybeFinding ExplainCaptureFailure(const Operation& operation, const Call& call,
                                   const State& state) {
  return ExplainDamage(operation, nullptr, StreamId::kNone, call, state);
}

MaybeFinding ExplainCaptureFailure(const Wait& wait, const Call& call, const State& state) {
  return ExplainDamage(wait, &wait, StreamId::kNone, call, state);
}

MaybeFinding ExplainCaptureFailure(const Capture& capture, const Call& call, const State& state) {
  if (!capture.begins) return ExplainDamage(capture, nullptr, call.stream, call, state);
  if (!IsLegacyStream(call.stream))
    return ExplainDamage(capture, nullptr, StreamId::kNone, call, state);
  return Finding{.rule = Rule::kCaptureNotPossible,
                 .message = "was given the legacy default stream, which cannot be captured",
                 .hint = "capture a stream from cudaStreamCreate, or cudaStreamPerThread"};
}

MaybeFinding Check(const Capture& capture, const Call& call, const State& state) {
  if (call.status != CUDA_ERROR_ILLEGAL_STATE || !capture.begins || !call.capturing) {
    return std::nullopt;
  }
  Finding finding{.rule = Rule::kCaptureNotPossible,
                  .message = "was given a stream that is already being captured",
                  .hint = "captures do not nest; one that was invalidated must still be ended"};
  if (const auto ongoing = state.captures().Find(call.stream)) {
    finding.related = {BeginningOf(*ongoing, state)};
  }
  return finding;
}

}  // namespace cuvet
