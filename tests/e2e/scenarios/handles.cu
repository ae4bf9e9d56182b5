// Streams and events used after their end. A real driver may crash on these.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

__global__ void Queued() {}

MISTAKE(LaunchOnDestroyedStream, .error = "destroyed-stream", .says = {"destroyed"},
        .fatal = true) {
  const cudaStream_t stream = DestroyedUnless(fixed, Stream());
  BUG_LAUNCH(Queued<<<1, 1, 0, stream>>>());
}

MISTAKE(CopyOnDestroyedStream, .error = "destroyed-stream", .says = {"destroyed"}, .fatal = true) {
  BUG(cudaMemcpyAsync(Device(64), Pinned(64), 64, kUpload, DestroyedUnless(fixed, Stream())));
}

MISTAKE(TimeUntilDestroyedEvent, .error = "destroyed-event", .says = {"destroyed"},
        .options = "on_error=block") {
  const cudaEvent_t start = Event();
  const cudaEvent_t end = Event();
  for (const cudaEvent_t event : {start, end}) OK(cudaEventRecord(event));
  OK(cudaDeviceSynchronize());
  if (!fixed) OK(cudaEventDestroy(end));
  float milliseconds = 0;
  BUG(cuEventElapsedTime(&milliseconds, start, end));
}

MISTAKE(DriverWaitForDestroyedStream, .error = "destroyed-stream", .says = {"destroyed"},
        .fatal = true) {
  BUG(cuStreamSynchronize(DestroyedUnless(fixed, Stream())));
}

MISTAKE(StreamDestroyedTwice, .error = "destroyed-stream", .says = {"destroyed"}, .fatal = true) {
  BUG(cudaStreamDestroy(DestroyedUnless(fixed, Stream())));
}

MISTAKE(RecordDestroyedEvent, .error = "destroyed-event", .says = {"destroyed"}, .fatal = true) {
  const cudaEvent_t event = Event();
  if (!fixed) OK(cudaEventDestroy(event));
  BUG(cudaEventRecord(event));
}

MISTAKE(DriverWaitForDestroyedEvent, .error = "destroyed-event", .says = {"destroyed"},
        .fatal = true) {
  const cudaStream_t stream = Stream();
  const cudaEvent_t event = Event();
  OK(cuEventRecord(event, nullptr));
  if (!fixed) OK(cuEventDestroy(event));
  BUG(cuStreamWaitEvent(stream, event, 0));
}

MISTAKE(BlockedLaunchOnDestroyedStream, .error = "destroyed-stream", .options = "on_error=block") {
  const cudaStream_t stream = DestroyedUnless(fixed, Stream());
  const int result = BUG_LAUNCH(Queued<<<1, 1, 0, stream>>>());
  VERIFY(fixed || result != cudaSuccess);
  OK_LAUNCH(Queued<<<1, 1>>>());
}

CORRECT(HandlesAreReused) {
  for (int round = 0; round < 20; ++round) {
    const cudaStream_t stream = Stream();
    const cudaEvent_t event = Event();
    OK_LAUNCH(Queued<<<1, 1, 0, stream>>>());
    OK(cudaEventRecord(event, stream));
    OK(cudaEventDestroy(event));
    OK(cudaStreamDestroy(stream));
  }
}

CORRECT(BuiltInStreams) {
  for (cudaStream_t stream : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
    OK_LAUNCH(Queued<<<1, 1, 0, stream>>>());
    OK(cudaStreamSynchronize(stream));
  }
}

}  // namespace cuvet::scenarios
