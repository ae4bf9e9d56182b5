// Calls that spoil a stream capture, and calls that only seem to.
#include <thread>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kInvalidated[] = "capture-invalidated";

__global__ void DoNothing() {}

// Goes on as a program does that checks no result. None of these failures is another finding.
static void CarryOn(bool fixed, cudaStream_t stream, char* memory) {
  cudaGraph_t graph = nullptr;
  TRY(cudaMemsetAsync(memory, 0, 4, stream));
  const int result = TRY(cudaStreamEndCapture(stream, &graph));
  VERIFY((result == 0) == fixed);
}

static cudaStream_t CapturingIn(cudaStreamCaptureMode mode, unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  OK(cudaStreamBeginCapture(stream, mode));
  return stream;
}

static void Follow(cudaStream_t follower, cudaStream_t leader) {
  const cudaEvent_t event = Event();
  OK(cudaEventRecord(event, leader));
  OK(cudaStreamWaitEvent(follower, event));
}

MISTAKE(SynchronizeInCapture, .error = kInvalidated, .says = {"waits for a stream", "captur"}) {
  char* memory = Device(4);
  const cudaStream_t stream = CapturingStream();
  if (!fixed) BUG(cudaStreamSynchronize(stream));
  if (!fixed) TRY(cudaStreamSynchronize(stream));
  CarryOn(fixed, stream, memory);
}

MISTAKE(QueryInCapture, .error = kInvalidated, .says = {"queries a stream"}) {
  char* memory = Device(4);
  const cudaStream_t stream = CapturingStream();
  if (!fixed) BUG(cudaStreamQuery(stream));
  CarryOn(fixed, stream, memory);
}

MISTAKE(DeviceSynchronizeInCapture, .error = kInvalidated, .says = {"whole device"}) {
  char* memory = Device(4);
  const cudaStream_t stream = CapturingIn(cudaStreamCaptureModeRelaxed, cudaStreamNonBlocking);
  if (!fixed) BUG(cudaDeviceSynchronize());
  CarryOn(fixed, stream, memory);
}

MISTAKE(AllocateInCapture, .error = kInvalidated, .says = {"cudaMallocAsync"}) {
  char* memory = Device(4);
  void* more = nullptr;
  const cudaStream_t stream =
      CapturingIn(fixed ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal);
  BUG(cudaMalloc(&more, 4));
  CarryOn(fixed, stream, memory);
}

MISTAKE(AllocateOnAnotherThread, .error = kInvalidated, .says = {"another thread", "ThreadLocal"}) {
  char* memory = Device(4);
  OK(cudaStreamBeginCapture(
      cudaStreamPerThread, fixed ? cudaStreamCaptureModeThreadLocal : cudaStreamCaptureModeGlobal));
  std::thread([] {
    void* more = nullptr;
    BUG(cudaMalloc(&more, 4));
  }).join();
  CarryOn(fixed, cudaStreamPerThread, memory);
}

MISTAKE(LegacyStreamInCapture, .error = kInvalidated, .says = {"legacy default stream"}) {
  char* memory = Device(4);
  const cudaStream_t stream =
      CapturingIn(cudaStreamCaptureModeGlobal, fixed ? cudaStreamNonBlocking : cudaStreamDefault);
  BUG(cudaMemsetAsync(memory, 0, 4, cudaStreamLegacy));
  CarryOn(fixed, stream, memory);
}

MISTAKE(CapturedEventIsQueried, .error = kInvalidated, .says = {"event"}) {
  char* memory = Device(4);
  const cudaEvent_t event = Event();
  const cudaStream_t stream = CapturingStream();
  OK(cudaEventRecord(event, stream));
  if (!fixed) BUG(cudaEventQuery(event));
  CarryOn(fixed, stream, memory);
}

MISTAKE(ForkIsNotJoined, .error = kInvalidated, .says = {"not joined"}) {
  char* memory = Device(4);
  const cudaStream_t side = Stream();
  const cudaStream_t stream = CapturingStream();
  Follow(side, stream);
  OK(cudaMemsetAsync(memory, 0, 4, side));
  if (fixed) Follow(stream, side);
  cudaGraph_t graph = nullptr;
  BUG(cudaStreamEndCapture(stream, &graph));
}

MISTAKE(EndedOnTheFork, .error = kInvalidated, .says = {"only joined"}) {
  char* memory = Device(4);
  const cudaStream_t side = Stream();
  const cudaStream_t stream = CapturingStream();
  Follow(side, stream);
  cudaGraph_t graph = nullptr;
  if (!fixed) BUG(cudaStreamEndCapture(side, &graph));
  CarryOn(fixed, stream, memory);
}

MISTAKE(EndedOnAnotherThread, .error = kInvalidated, .says = {"another thread"}) {
  const cudaStream_t stream =
      CapturingIn(fixed ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeThreadLocal);
  cudaGraph_t graph = nullptr;
  std::thread([&] { BUG(cudaStreamEndCapture(stream, &graph)); }).join();
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  OK(cudaStreamIsCapturing(stream, &status));
  if (status != cudaStreamCaptureStatusNone) TRY(cudaStreamEndCapture(stream, &graph));
}

MISTAKE(SecondCaptureIsSpoilt, .error = kInvalidated) {
  char* memory = Device(4);
  const cudaStream_t stream = CapturingStream();
  CarryOn(true, stream, memory);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  if (!fixed) BUG(cudaFree(memory));
  CarryOn(fixed, stream, memory);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CarryOn(true, stream, memory);
}

// If this invalidates the capture, the launch's own finding is still the only one.
MISTAKE(RefusedLaunchInCapture, .error = "launch-invalid-block") {
  const cudaStream_t stream = CapturingStream();
  BUG_LAUNCH(DoNothing<<<1, fixed ? 1024 : 1025, 0, stream>>>());
  cudaGraph_t graph = nullptr;
  TRY(cudaStreamEndCapture(stream, &graph));
}

MISTAKE(LegacyStreamIsCaptured, .error = "capture-not-possible", .says = {"legacy", "captur"}) {
  const cudaStream_t stream = fixed ? cudaStreamPerThread : cudaStreamLegacy;
  BUG(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  if (fixed) EndCapture(stream);
}

MISTAKE(CaptureIsBegunTwice, .error = "capture-not-possible", .says = {"already"}) {
  const cudaStream_t stream = CapturingStream();
  if (fixed) EndCapture(stream);
  BUG(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaGraph_t graph = nullptr;
  TRY(cudaStreamEndCapture(stream, &graph));
}

CORRECT(ProbingTheLegacyStreamInCapture) {
  char* memory = Device(4);
  const cudaStream_t stream = CapturingStream();
  cudaStreamCaptureStatus status;
  VERIFY(TRY(cudaStreamIsCapturing(cudaStreamLegacy, &status)) == cudaErrorStreamCaptureImplicit);
  CarryOn(true, stream, memory);
}

}  // namespace cuvet::scenarios
