// Translators for contexts, streams, events and arrays.
#ifndef CUVET_SHIM_TRANSLATE_HANDLES_H_
#define CUVET_SHIM_TRANSLATE_HANDLES_H_

#include "shim/translate/common.h"

namespace cuvet::translate {

inline constexpr auto NewContext = [](const CUcontext* result, auto... rest) {
  return CreateContext{{.null_argument = IfNull(result, "pctx")}, result, Last(rest...)};
};

inline RetainContext RetainPrimary(const CUcontext* result, CUdevice) {
  return {Output<"pctx">(result), result};
}

inline CreateGreenContext NewGreenContext(const CUgreenCtx* result, CUdevResourceDesc,
                                          CUdevice device, unsigned) {
  return {Output<"phCtx">(result), result, device};
}

inline ConvertGreenContext ConvertGreen(const CUcontext* result, CUgreenCtx green) {
  return {Output<"pContext">(result), result, green};
}

// Always destroys the green context, and its primary context too if nothing else uses that.
inline EndContext DestroyGreenContext(CUgreenCtx green) {
  return {.green = green, .only_if_unused = true};
}

inline EndContext DetachContext(CUcontext context) {
  return {.context = context, .detaches = true};
}
inline EndContext DestroyContext(CUcontext context) { return {.context = context}; }
inline EndContext ResetPrimary(CUdevice device) { return {.primary_of = device}; }
inline EndContext ReleasePrimary(CUdevice device) {
  return {.primary_of = device, .only_if_unused = true};
}

template <bool kEnable>
inline constexpr auto SetPeerAccess = [](CUcontext peer, unsigned flags = 0) {
  return PeerAccess{.peer = peer, .enable = kEnable, .flags = flags};
};

template <HandleKind kKind>
inline constexpr auto NewHandle = [](const void* result, auto...) {
  return CreateHandle{
      {.null_argument = IfNull(result, "the place for the new handle")}, kKind, result};
};

inline constexpr auto NewStream = [](const CUstream* result, unsigned flags, auto...) {
  CreateHandle create = NewHandle<HandleKind::kStream>(result);
  create.is_non_blocking = (flags & CU_STREAM_NON_BLOCKING) != 0;
  return create;
};

inline CreateHandle NewEvent(const CUevent* result, unsigned flags) {
  CreateHandle create = NewHandle<HandleKind::kEvent>(result);
  create.is_shared = (flags & CU_EVENT_INTERPROCESS) != 0;
  return create;
}

inline CreateHandle OpenEvent(const CUevent* result, CUipcEventHandle) {
  return NewEvent(result, CU_EVENT_INTERPROCESS);
}

inline CreateHandle NewGreenStream(const CUstream* result, CUgreenCtx green, unsigned flags, int) {
  CreateHandle create = NewStream(result, flags);
  create.green = green;
  return create;
}

// Zero for the formats whose channels are packed, planar or compressed.
inline size_t ChannelBytes(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4;
    default:
      return 0;
  }
}

// Takes a 2-D or 3-D descriptor, in which zero marks an unused dimension.
inline constexpr auto NewArray = [](const CUarray* result, const auto* descriptor) {
  CreateHandle create = NewHandle<HandleKind::kArray>(result);
  if (descriptor == nullptr) return create;
  create.shape = {ChannelBytes(descriptor->Format) * descriptor->NumChannels,
                  {descriptor->Width, std::max<size_t>(descriptor->Height, 1)}};
  if constexpr (requires { descriptor->Depth; }) {
    create.shape.extent.slices = std::max<size_t>(descriptor->Depth, 1);
  }
  return create;
};

template <HandleKind kKind>
inline constexpr auto Destroy = [](auto handle) {
  DestroyHandle destroy{.kind = kKind, .handle = ToAddress(handle)};
  if constexpr (kKind == HandleKind::kStream) destroy.stream = handle;
  if constexpr (kKind == HandleKind::kEvent) destroy.events[0] = handle;
  return destroy;
};

inline constexpr auto SignalOn = [](CUstream stream, auto...) {
  return Signal{{.stream = stream}};
};

template <Signal::Kind kKind>
inline constexpr auto SignalByValue =
    [](CUstream stream, CUdeviceptr address, uint64_t value, unsigned) {
      return Signal{{.stream = stream}, kKind, address, value};
    };

inline constexpr auto SignalInGraph = [](auto...) {
  return Signal{.kind = Signal::Kind::kInGraph};
};

inline constexpr auto AboutStream = [](CUstream stream, auto...) {
  return Operation{.stream = stream, .is_probe = true};
};

inline Operation BetweenEvents(const float* result, CUevent start, CUevent end) {
  return {.events = {start, end}, .null_argument = IfNull(result, "the place for the time")};
}

inline constexpr auto EventInStream = [](CUevent event, CUstream stream, unsigned flags = 0) {
  return RecordEvent{{.stream = stream, .events = {event}}, flags == CU_EVENT_RECORD_EXTERNAL};
};

inline AwaitEvent StreamWaitsForEvent(CUstream stream, CUevent event, unsigned flags) {
  return {{.stream = stream, .events = {event}}, flags == CU_EVENT_WAIT_EXTERNAL};
}

inline Wait WaitForEvent(CUevent event) { return {{.events = {event}}}; }
inline Wait QueryEvent(CUevent event) { return {{.events = {event}}, nullptr, true}; }
inline Wait WaitForStream(CUstream stream) { return {{.stream = stream}}; }
inline Wait QueryStream(CUstream stream) { return {{.stream = stream}, nullptr, true}; }
inline Wait WaitForContext(CUcontext context) { return {.context = context}; }
inline Wait WaitForCurrentContext() { return {}; }

// Every version of cuStreamBeginCapture but the first takes the capture mode as its last argument.
inline constexpr auto BeginCapture = [](CUstream stream, auto... rest) {
  return Capture{{.stream = stream}, /*begins=*/true, Last(CU_STREAM_CAPTURE_MODE_GLOBAL, rest...)};
};

inline Capture BeginRecapture(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                              CUgraphRecaptureCallback, void*) {
  return {{.stream = stream}, /*begins=*/true, mode, graph};
}

inline Capture EndCapture(CUstream stream, const CUgraph*) { return {{.stream = stream}}; }

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_HANDLES_H_
