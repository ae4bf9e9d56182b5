#include "tools/python/native/streams.h"

#include "core/kernels/status.h"
#include "tools/python/native/devices.h"

namespace cuvet::python {
namespace {

using kernels::StreamInContext;

// The view's stream, or else the legacy default stream of its device or of the current one.
absl::StatusOr<StreamInContext> StreamOf(const View& view) {
  const absl::StatusOr<CUcontext> context =
      PrimaryContext(view.device ? *view.device : CurrentDevice());
  CUVET_RETURN_IF_ERROR(context.status());
  return StreamInContext{view.stream.value_or(nullptr), *context};
}

absl::Status RunIn(const StreamInContext& place, Work work) {
  const kernels::ContextScope scope(TheDriver(), place.context);
  CUVET_RETURN_IF_ERROR(scope.status());
  return work(place.stream);
}

absl::StatusOr<bool> IsCapturing(const StreamInContext& place) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  CUVET_RETURN_IF_ERROR(RunIn(place, [&](CUstream stream) {
    const CUresult result = TheDriver().cuStreamIsCapturing(stream, &capture);
    if (result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
      return TheDriver().ToStatus("cuStreamIsCapturing", result);
    }
    // That is the legacy stream's answer while a blocking stream captures.
    capture = CU_STREAM_CAPTURE_STATUS_NONE;
    return absl::OkStatus();
  }));
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

absl::Status RunBetween(const StreamInContext& own, const StreamInContext& other, Work work) {
  const absl::StatusOr<bool> own_captures = IsCapturing(own);
  CUVET_RETURN_IF_ERROR(own_captures.status());
  const absl::StatusOr<bool> other_captures = IsCapturing(other);
  CUVET_RETURN_IF_ERROR(other_captures.status());
  // A graph cannot wait for a stream outside it, nor the reverse.
  if (*own_captures != *other_captures) return RunIn(*own_captures ? own : other, work);
  CUVET_RETURN_IF_ERROR(OrderStreams(TheDriver(), other, own));
  CUVET_RETURN_IF_ERROR(RunIn(own, work));
  return OrderStreams(TheDriver(), own, other);
}

absl::Status RunAndWait(const StreamInContext& place, Work work) {
  CUVET_RETURN_IF_ERROR(RunIn(place, work));
  const absl::StatusOr<bool> captures = IsCapturing(place);
  if (!captures.ok() || *captures) return captures.status();
  return RunIn(
      place, [](CUstream stream) { return CUVET_CALL(TheDriver(), cuStreamSynchronize, stream); });
}

}  // namespace

absl::Status RunOnStream(const View& dst, const View& src, Work work) {
  const bool follows_dst = dst.stream || (dst.device && !src.stream);
  const absl::StatusOr<StreamInContext> own = StreamOf(follows_dst ? dst : src);
  CUVET_RETURN_IF_ERROR(own.status());
  // The owner of an array without a stream may read or free it as soon as we return.
  if (!dst.stream || !src.stream) return RunAndWait(*own, work);
  if (dst.device == src.device && dst.stream == src.stream) return RunIn(*own, work);
  const absl::StatusOr<StreamInContext> other = StreamOf(src);
  CUVET_RETURN_IF_ERROR(other.status());
  return RunBetween(*own, *other, work);
}

}  // namespace cuvet::python
