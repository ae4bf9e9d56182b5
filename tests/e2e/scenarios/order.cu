// Work on several streams, under stream_order=1.
#include <thread>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kOrder[] = "stream_order=1";
constexpr char kRace[] = "stream-race";
constexpr size_t kBytes = 1024;

__global__ void Produce(char* data) { *data = 1; }
__global__ void Consume(const char* data, char* out) { *out = *data; }
__global__ void ProducePart(char* data, int offset) { data[offset] = 1; }
__global__ void ConsumePart(const char* data, int offset, char* out) { out[offset] = data[offset]; }
__global__ void ReadRange(const char* begin, const char* end, char* out) { *out = begin < end; }

static cudaStream_t Apart() {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static cudaEvent_t RecordedOn(cudaStream_t stream) {
  const cudaEvent_t event = Event();
  OK(cudaEventRecord(event, stream));
  return event;
}

static void Follow(cudaStream_t late, cudaStream_t early) {
  OK(cudaStreamWaitEvent(late, RecordedOn(early)));
}

// Memory that `stream` is producing.
static char* Produced(cudaStream_t stream) {
  char* data = Device(kBytes);
  OK_LAUNCH(Produce<<<1, 1, 0, stream>>>(data));
  return data;
}

MISTAKE(ConsumerWithoutEvent, .warning = kRace,
        .says = {"Consume with argument 1", "race with .*Produce", "wait on an event recorded"},
        .options = kOrder) {
  const cudaStream_t first = Stream();
  const cudaStream_t second = Stream();
  char* out = Device(1);
  char* data = Produced(first);
  if (fixed) Follow(second, first);
  BUG_LAUNCH(Consume<<<1, 1, 0, second>>>(data, out));
}

MISTAKE(RaceBehindADisabledRule, .warning = kRace,
        .options = "stream_order=1:disable=copy-wrong-direction") {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  char* out = Device(kBytes);
  char* data = Produced(first);
  if (fixed) Follow(second, first);
  BUG(cudaMemcpyAsync(out, data, kBytes, cudaMemcpyHostToDevice, second));
}

MISTAKE(DefaultStreamAfterNonBlocking, .warning = kRace, .says = {"non-blocking"},
        .options = kOrder) {
  char* out = Device(1);
  char* data = Produced(fixed ? Stream() : Apart());
  BUG_LAUNCH(Consume<<<1, 1, 0, cudaStreamLegacy>>>(data, out));
}

MISTAKE(EventRecordedTooEarly, .warning = kRace, .options = kOrder) {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  const cudaEvent_t early = RecordedOn(first);
  char* out = Device(1);
  char* data = Produced(first);
  OK(cudaStreamWaitEvent(second, fixed ? RecordedOn(first) : early));
  BUG_LAUNCH(Consume<<<1, 1, 0, second>>>(data, out));
}

MISTAKE(OverwriteWhileRead, .warning = kRace, .says = {"still be reading"}, .options = kOrder) {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  char* data = Device(kBytes);
  OK_LAUNCH(Consume<<<1, 1, 0, first>>>(data, Device(1)));
  if (fixed) OK(cudaEventSynchronize(RecordedOn(first)));
  BUG_LAUNCH(Produce<<<1, 1, 0, second>>>(data));
}

MISTAKE(ThreadsDefaultStreams, .warning = kRace, .options = kOrder) {
  char* data = Device(kBytes);
  char* out = Device(1);
  std::thread([&] {
    OK_LAUNCH(Produce<<<1, 1, 0, cudaStreamPerThread>>>(data));
    if (fixed) OK(cudaStreamSynchronize(cudaStreamPerThread));
  }).join();
  BUG_LAUNCH(Consume<<<1, 1, 0, cudaStreamPerThread>>>(data, out));
}

MISTAKE(CopiesShareAByte, .warning = kRace, .says = {"reads 512 bytes"}, .options = kOrder) {
  const cudaStream_t second = Apart();
  char* host = Pinned(kBytes);
  char* data = Device(kBytes);
  OK(cudaMemsetAsync(data, 0, fixed ? 512 : 513, Apart()));
  BUG(cudaMemcpyAsync(host, data + 512, 512, kDownload, second));
}

MISTAKE(ColumnsShareAByte, .warning = kRace, .options = kOrder) {
  const cudaStream_t second = Apart();
  char* rows = Pitched(4);
  OK(cudaMemset2DAsync(rows, 512, 0, fixed ? 200 : 201, 4, Apart()));
  BUG(cudaMemset2DAsync(rows + 200, 512, 1, 200, 4, second));
}

MISTAKE(StagingBufferReusedTooSoon, .warning = kRace, .says = {"writes 1,024"}, .options = kOrder) {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  char* staging = Pinned(kBytes);
  char* other = Device(kBytes);
  OK(cudaMemcpyAsync(Device(kBytes), staging, kBytes, kUpload, first));
  while (fixed && cudaStreamQuery(first) == cudaErrorNotReady) {
  }
  BUG(cudaMemcpyAsync(staging, other, kBytes, kDownload, second));
}

MISTAKE(DownloadBeforeTheKernel, .warning = kRace, .says = {"Produce"}, .options = kOrder) {
  char* data = Produced(fixed ? cudaStream_t{} : Apart());
  BUG(cudaMemcpy(Pageable(kBytes), data, kBytes, kDownload));
}

MISTAKE(ReplayWithoutEvent, .warning = kRace, .says = {"replays a graph that launches .*Consume"},
        .options = kOrder) {
  const cudaStream_t first = Apart();
  char* data = Device(kBytes);
  char* out = Device(1);
  const cudaStream_t second = CapturingStream();
  OK_LAUNCH(Consume<<<1, 1, 0, second>>>(data, out));
  const cudaGraphExec_t executable = EndCapture(second);
  OK_LAUNCH(Produce<<<1, 1, 0, first>>>(data));
  if (fixed) Follow(second, first);
  BUG(cudaGraphLaunch(executable, second));
}

MISTAKE(ValueWrittenTooEarly, .warning = kRace, .options = kOrder) {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  const CUdeviceptr flag = Ptr(Device(4));
  char* out = Device(1);
  if (!fixed) OK(cuStreamWriteValue32(first, flag, 1, 0));
  char* data = Produced(first);
  if (fixed) OK(cuStreamWriteValue32(first, flag, 1, 0));
  OK(cuStreamWaitValue32(second, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
  BUG_LAUNCH(Consume<<<1, 1, 0, second>>>(data, out));
}

MISTAKE(UseBeforeAllocation, .warning = "use-before-allocation",
        .says = {"Produce", "stream order"}, .options = kOrder) {
  const cudaStream_t owner = Apart();
  const cudaStream_t worker = Apart();
  char* data = Pooled(kBytes, owner);
  if (fixed) Follow(worker, owner);
  BUG_LAUNCH(Produce<<<1, 1, 0, worker>>>(data));
}

MISTAKE(FreeBeforeAllocation, .warning = "use-before-allocation", .says = {"frees"},
        .options = kOrder) {
  const cudaStream_t owner = Apart();
  const cudaStream_t other = Apart();
  char* data = Pooled(kBytes, owner);
  BUG(cudaFreeAsync(data, fixed ? owner : other));
}

MISTAKE(FreeWhileAnotherStreamUsesIt, .warning = "free-before-use", .says = {"Produce"},
        .options = kOrder) {
  const cudaStream_t owner = Apart();
  const cudaStream_t worker = Apart();
  char* data = Pooled(kBytes, owner);
  Follow(worker, owner);
  OK_LAUNCH(Produce<<<1, 1, 0, worker>>>(data));
  if (fixed) Follow(owner, worker);
  BUG(cudaFreeAsync(data, owner));
}

MISTAKE(PlainFreeOfBusyPoolMemory, .warning = "free-before-use", .says = {"does not wait"},
        .options = kOrder) {
  const cudaStream_t stream = Apart();
  char* data = Pooled(kBytes, stream);
  OK_LAUNCH(Produce<<<1, 1, 0, stream>>>(data));
  if (fixed) OK(cudaStreamSynchronize(stream));
  BUG(cudaFree(data));
}

CORRECT(OneGraphOnTwoStreams, .options = kOrder) {
  char* data = Device(kBytes);
  const cudaStream_t stream = CapturingStream();
  OK(cudaMemsetAsync(data, 0, kBytes, stream));
  const cudaGraphExec_t executable = EndCapture(stream);
  OK(cudaGraphLaunch(executable, Apart()));
  OK(cudaGraphLaunch(executable, Apart()));
}

CORRECT(ElapsedTimeIsAWait, .options = kOrder) {
  const cudaStream_t first = Apart();
  char* out = Device(1);
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventRecord(start, first));
  char* data = Produced(first);
  OK(cudaEventRecord(end, first));
  float milliseconds = 0;
  while (cudaEventElapsedTime(&milliseconds, start, end) == cudaErrorNotReady) cudaGetLastError();
  OK_LAUNCH(Consume<<<1, 1, 0, Apart()>>>(data, out));
}

CORRECT(CopyBetweenDevicesOrdersBoth, .options = kOrder, .machine = "DEVICES=2") {
  char* here = Device(kBytes);
  OK(cudaSetDevice(1));
  char* there = Device(kBytes);
  char* out = Device(1);
  OK(cudaSetDevice(0));
  OK(cudaMemcpyPeer(there, 1, here, 0, kBytes));
  OK(cudaSetDevice(1));
  OK_LAUNCH(Consume<<<1, 1>>>(there, out));
}

CORRECT(CopyBetweenHostBuffersIsSynchronous, .options = kOrder) {
  char* staging = Pinned(kBytes);
  char* data = Device(kBytes);
  OK(cudaMemcpyAsync(staging, Pageable(kBytes), kBytes, cudaMemcpyDefault, Apart()));
  OK(cudaMemcpyAsync(data, staging, kBytes, kUpload, Apart()));
}

CORRECT(PipelineThatWaitsForEachProducer, .options = kOrder) {
  char* data = Device(kBytes);
  char* out = Device(kBytes);
  for (int offset = 0; offset < 3; ++offset) {
    const cudaStream_t stream = Apart();
    OK_LAUNCH(ProducePart<<<1, 1, 0, stream>>>(data, offset));
    OK(cudaStreamSynchronize(stream));
    OK_LAUNCH(ConsumePart<<<1, 1, 0, stream>>>(data, offset, out));
  }
}

CORRECT(PipelineOverOneBuffer, .options = kOrder) {
  constexpr int kPart = kBytes / 4;
  char* host = Pinned(kBytes);
  char* data = Device(kBytes);
  char* out = Device(kBytes);
  for (int offset = 0; offset < 4 * kPart; offset += kPart) {
    const cudaStream_t stream = Apart();
    OK(cudaMemcpyAsync(data + offset, host + offset, kPart, kUpload, stream));
    OK_LAUNCH(ConsumePart<<<1, 1, 0, stream>>>(data, offset, out));
    OK_LAUNCH(ProducePart<<<1, 1, 0, stream>>>(data, offset));
    OK(cudaMemcpyAsync(host + offset, data + offset, kPart, kDownload, stream));
  }
}

CORRECT(ReadersAndNeighbours, .options = kOrder) {
  char* data = Device(kBytes);
  OK_LAUNCH(Consume<<<1, 1, 0, Apart()>>>(data, Device(1)));
  OK_LAUNCH(ReadRange<<<1, 1, 0, Apart()>>>(data, data + 512, Device(1)));
  OK_LAUNCH(Produce<<<1, 1, 0, Apart()>>>(data + 512));
}

CORRECT(OrderThroughTheLegacyStreamAndADestroyedOne, .options = kOrder) {
  const cudaStream_t first = Stream();
  const cudaStream_t second = Stream();
  char* out = Device(1);
  char* data = Produced(first);
  OK(cudaStreamDestroy(first));
  RecordedOn(cudaStreamLegacy);
  OK_LAUNCH(Consume<<<1, 1, 0, second>>>(data, out));
}

// Loading a kernel may wait for the stream that is held up, so both run first.
CORRECT(WaitForAValueThatIsWrittenLater, .options = kOrder) {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  const CUdeviceptr flag = Ptr(Device(4));
  char* out = Device(1);
  char* data = Produced(first);
  OK_LAUNCH(Consume<<<1, 1, 0, first>>>(data, out));
  const CUdeviceptr progress = Ptr(Pinned(4));
  for (int round = 0; round < 2; ++round) {
    OK(cuMemsetD32Async(flag, 0, 1, first));
    OK(cudaDeviceSynchronize());
    OK(cuStreamWaitValue32(second, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuStreamWriteValue32(second, progress, 1, 0));
    OK_LAUNCH(Consume<<<1, 1, 0, second>>>(data, out));
    OK_LAUNCH(Produce<<<1, 1, 0, first>>>(data));
    OK(cuStreamWriteValue32(first, flag, 1, 0));
    OK(cudaDeviceSynchronize());
  }
}

CORRECT(HostFunctionTellsTheHost, .options = kOrder) {
  static volatile bool has_run = false;
  const cudaStream_t first = Apart();
  char* out = Device(1);
  char* data = Produced(first);
  OK(cuLaunchHostFunc(first, [](void*) { has_run = true; }, nullptr));
  while (!has_run) std::this_thread::yield();
  OK_LAUNCH(Consume<<<1, 1, 0, Apart()>>>(data, out));
}

CORRECT(PoolHandsMemoryToAnotherStream, .options = kOrder) {
  for (int round = 0; round < 2; ++round) {
    const cudaStream_t stream = Apart();
    char* data = Pooled(kBytes, stream);
    OK(cudaMemsetAsync(data, 0, kBytes, stream));
    OK(cudaFreeAsync(data, stream));
  }
}

static void SetSyncMemops(char* memory, unsigned is_on) {
  OK(cuPointerSetAttribute(&is_on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, Ptr(memory)));
}

MISTAKE(FillAfterSyncMemopsIsCleared, .warning = kRace, .options = kOrder) {
  char* data = Device(kBytes);
  const cudaStream_t other = Apart();
  SetSyncMemops(data, 1);
  if (!fixed) SetSyncMemops(data, 0);
  OK(cudaMemset(data, 0, kBytes));
  BUG(cudaMemsetAsync(data, 1, kBytes, other));
}

MISTAKE(AsyncFillWithSyncMemops, .warning = kRace, .options = kOrder) {
  char* data = Device(kBytes);
  const cudaStream_t other = Apart();
  SetSyncMemops(data, 1);
  OK(fixed ? cudaMemcpy(data, Device(kBytes), kBytes, kOnDevice)
           : cudaMemsetAsync(data, 0, kBytes));
  BUG(cudaMemsetAsync(data, 1, kBytes, other));
}

MISTAKE(FillBeforeSyncMemopsIsSet, .warning = kRace, .options = kOrder) {
  char* data = Device(kBytes);
  const cudaStream_t other = Apart();
  OK(fixed ? cudaMemset(data, 0, kBytes) : cudaMemsetAsync(data, 0, kBytes));
  SetSyncMemops(data, 1);
  BUG(cudaMemsetAsync(data, 1, kBytes, other));
}

__device__ char variable[kBytes];

MISTAKE(FillOfAVariableWithoutSyncMemops, .warning = kRace, .options = kOrder) {
  void* data = nullptr;
  OK(cudaGetSymbolAddress(&data, variable));
  const cudaStream_t other = Apart();
  if (fixed) SetSyncMemops(static_cast<char*>(data), 1);
  OK(cudaMemset(data, 0, kBytes));
  BUG(cudaMemsetAsync(data, 1, kBytes, other));
}

MISTAKE(FillWithoutTheContextsSyncMemops, .warning = kRace, .options = kOrder) {
  char* data = Device(kBytes);
  const cudaStream_t other = Apart();
  if (fixed) OK(cuCtxSetFlags(CU_CTX_SYNC_MEMOPS));
  OK(cudaMemset(data, 0, kBytes));
  BUG(cudaMemsetAsync(data, 1, kBytes, other));
}

MISTAKE(OverwriteOfABatchsSource, .warning = kRace, .options = kOrder) {
  const cudaStream_t first = Apart();
  const cudaStream_t second = Apart();
  CUdeviceptr dsts[] = {Ptr(Device(kBytes)), Ptr(Device(kBytes))};
  CUdeviceptr srcs[] = {Ptr(Pinned(kBytes)), Ptr(Pinned(kBytes))};
  size_t sizes[] = {kBytes, kBytes};
  size_t firsts[] = {0, 1};
  CUmemcpyAttributes attributes[] = {{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
                                     {CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}};
  OK(cuMemcpyBatchAsync(dsts, srcs, sizes, 2, attributes, firsts, 2, first));
  BUG(cuMemsetD8Async(srcs[fixed ? 1 : 0], 0, kBytes, second));
}

}  // namespace cuvet::scenarios
