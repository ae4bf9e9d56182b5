// What correct programs do that looks wrong.
#include <cstdint>
#include <initializer_list>
#include <thread>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

__device__ int counters[64];
__managed__ int total;

// As torch.cat passes: large, and filled only as far as `count`.
struct TensorList {
  int count;
  char* tensors[64];
};

struct Workspace {
  char* used;
  char* unused;
};

__global__ void Write(char* data) { *data = 1; }
__global__ void Concatenate(TensorList list) { *list.tensors[0] = list.count; }
__global__ void Hash(Workspace workspace, uint64_t seed) { *workspace.used = seed; }
__global__ void Range(char*, char*) {}
extern "C" __global__ void unmangled_reduce(void*, uint64_t) {}

CORRECT(ChromaPlanesAtHalfPitch) {
  char* frame = Pitched(90);
  char* host = Pageable(400 * 60);
  OK(cudaMemcpy2D(frame, 512, host, 400, 400, 60, kUpload));
  OK(cudaMemcpy2D(frame + 512 * 60, 256, host, 200, 200, 30, kUpload));
  OK(cudaMemcpy2D(frame + 512 * 75, 256, host, 200, 200, 30, kUpload));
}

CORRECT(EveryOtherRow) {
  OK(cudaMemcpy2D(Pageable(400 * 30), 400, Pitched(60), 1024, 400, 30, kDownload));
}

CORRECT(OneRowWithAnyPitch) {
  OK(cudaMemcpy2D(Device(400), size_t{4} << 30, Pageable(400), 400, 400, 1, kUpload));
  OK(cudaMemcpy2D(Pitched(60), 400, Pageable(400), 400, 400, 1, kUpload));
}

CORRECT(SharedMemoryOnEitherSide) {
  for (char* memory : {Managed(64), Pinned(64, cudaHostAllocMapped)}) {
    OK(cudaMemcpy(memory, Pageable(64), 64, kUpload));
    OK(cudaMemcpy(Device(64), memory, 64, kUpload));
    OK(cudaMemcpy(Pageable(64), memory, 64, kDownload));
    OK(cudaMemcpy(memory, Device(64), 64, kDownload));
  }
}

CORRECT(HmmMemoryOnEitherSide, .machine = "PAGEABLE_ACCESS=1") {
  OK(cudaMemcpy(Pageable(64), Pageable(64), 64, kUpload));
  OK(cudaMemcpy(Pageable(64), Pageable(64), 64, kDownload));
}

CORRECT(CopyOntoItself) {
  char* memory = Device(64);
  OK(cudaMemcpyAsync(memory, memory, 64, kOnDevice));
}

CORRECT(EmptyOperations) {
  char* end = Device(64) + 64;
  OK(cudaMemcpy(nullptr, nullptr, 0, kUpload));
  OK(cudaMemcpy(end, Pageable(64), 0, kUpload));
  OK(cudaMemset(end, 0, 0));
  OK(cudaFree(Device(0)));
}

CORRECT(VariablesThatNoAllocatorReturned) {
  void* address = nullptr;
  OK(cudaGetSymbolAddress(&address, counters));
  OK(cudaMemset(address, 0, sizeof(counters)));
  OK(cudaMemcpy(&total, address, sizeof(total), cudaMemcpyDefault));
  OK_LAUNCH(Write<<<1, 1>>>(static_cast<char*>(address)));
}

CORRECT(StaleAddressesInLargeStruct) {
  TensorList list = {1, {Device(64), Pageable(64), Wild()}};
  list.tensors[3] = FreedUnless(false, Device(64));
  OK_LAUNCH(Concatenate<<<1, 1>>>(list));
}

CORRECT(AddressesThatKernelsDoNotUse) {
  char* live = Device(64);
  char* host = Pageable(64);
  char* freed = FreedUnless(false, Device(64));
  OK_LAUNCH(Hash<<<1, 1>>>({live, freed}, Ptr(freed)));
  OK_LAUNCH(Range<<<1, 1>>>(host, nullptr));
  OK_LAUNCH(unmangled_reduce<<<1, 1>>>(host, Ptr(freed)));
}

CORRECT(EndPointerAtFreedNeighbour) {
  char* first = MapGranule(Reserved(2));
  OK(cuMemUnmap(Ptr(MapGranule(first + kGranule)), kGranule));
  OK_LAUNCH(Range<<<1, 1>>>(first, first + kGranule));
}

CORRECT(MappedAgainUnderAGraph) {
  const cudaStream_t stream = Stream();
  char* memory = MapGranule(Reserved(1));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK_LAUNCH(Write<<<1, 1, 0, stream>>>(memory));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cuMemUnmap(Ptr(memory), kGranule));
  MapGranule(memory);
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaMemsetAsync(memory, 0, kGranule, stream));
}

CORRECT(GraphWithItsOwnMemory) {
  const cudaStream_t stream = Stream();
  char* result = Device(64);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  char* scratch = Pooled(64, stream);
  OK(cudaMemsetAsync(scratch, 0, 64, stream));
  OK_LAUNCH(Write<<<1, 1, 0, stream>>>(scratch));
  OK(cudaMemcpyAsync(result, scratch, 64, kOnDevice, stream));
  OK(cudaFreeAsync(scratch, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  for (int replay = 0; replay < 3; ++replay) OK(cudaGraphLaunch(executable, stream));
}

CORRECT(PoolReusesMemoryAcrossStreams) {
  const cudaStream_t streams[] = {Stream(), Stream()};
  for (int round = 0; round < 6; ++round) {
    const cudaStream_t stream = streams[round % 2];
    char* memory = Pooled(1000, stream);
    OK_LAUNCH(Write<<<1, 1, 0, stream>>>(memory));
    OK(cudaFreeAsync(memory, stream));
  }
}

CORRECT(EventRecordedByLaunchAttribute) {
  SkipUnless(Attribute(cudaDevAttrComputeCapabilityMajor) >= 9);
  cudaEvent_t event = nullptr;
  OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeLaunchCompletionEvent};
  attribute.val.launchCompletionEvent.event = event;
  const cudaLaunchConfig_t config = {
      .gridDim = 1, .blockDim = 1, .stream = Stream(), .attrs = &attribute, .numAttrs = 1};
  OK(cudaLaunchKernelEx(&config, Write, Device(64)));
  OK(cudaStreamWaitEvent(Stream(), event));
}

CORRECT(ThreadWithoutAContextYet) {
  char* memory = Device(64);
  std::thread([memory] {
    OK(cudaMemset(memory, 0, 64));
    OK(cudaFree(memory));
  }).join();
}

CORRECT(Probes) {
  char* host = Pageable(64);
  char* freed = FreedUnless(false, Device(64));
  for (char* pointer : {host, freed, Wild()}) {
    CUmemorytype type;
    cudaPointerAttributes attributes;
    CUdeviceptr base = 0;
    size_t bytes = 0;
    TRY(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Ptr(pointer)));
    TRY(cudaPointerGetAttributes(&attributes, pointer));
    TRY(cuMemGetAddressRange(&base, &bytes, Ptr(pointer)));
  }
  void* alias = nullptr;
  TRY(cudaHostGetDevicePointer(&alias, host, 0));
  cudaIpcMemHandle_t handle;
  TRY(cudaIpcGetMemHandle(&handle, MapGranule(Reserved(1))));
}

CORRECT(PollingAStream) {
  const cudaStream_t stream = Stream();
  OK_LAUNCH(Write<<<1, 1, 0, stream>>>(Device(64)));
  while (cudaStreamQuery(stream) == cudaErrorNotReady) std::this_thread::yield();
  OK(cudaStreamQuery(stream));
}

CORRECT(PinnedMemoryThroughItsDevicePointer) {
  cudaPointerAttributes attributes = {};
  OK(cudaPointerGetAttributes(&attributes, Pinned(64)));
  OK(cudaMemcpy(attributes.devicePointer, Pageable(64), 64, kUpload));
}

}  // namespace cuvet::scenarios
