// Memory at the end of its context or process, or with none left.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kLeakCheck[] = "leak_check=1";

static void Reset() {
  OK(cudaDeviceReset());
  OK(cudaSetDevice(0));
}

// Beyond a large allocation, where a new context puts nothing of its own.
static char* FarDeviceMemory() {
  Device(64 * kGranule);
  return Device(kGranule);
}

MISTAKE(FreeAfterReset, .error = "free-after-reset", .says = {"reset|context"}) {
  char* memory = FarDeviceMemory();
  if (!fixed) Reset();
  BUG(cudaFree(memory));
}

MISTAKE(UploadAfterReset, .error = "use-after-free", .says = {"reset|context"}) {
  char* host = Pageable(64);
  char* memory = FarDeviceMemory();
  if (!fixed) Reset();
  BUG(cudaMemcpy(memory, host, 64, kUpload));
}

MISTAKE(FreeAfterSecondReset, .error = "free-after-reset", .says = {"reset|context"}) {
  Reset();
  char* memory = FarDeviceMemory();
  if (!fixed) Reset();
  BUG(cudaFree(memory));
}

MISTAKE(FillAfterContextDestroyed, .error = "use-after-free", .says = {"context"}) {
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  OK(cuCtxCreate(&context, nullptr, 0, 0));
  OK(cuMemAlloc(&memory, 64));
  if (!fixed) OK(cuCtxDestroy(context));
  BUG(cuMemsetD8(memory, 0, 64));
}

CORRECT(PoolMemorySurvivesReset) {
  char* memory = Pooled(64, nullptr);
  OK(cudaDeviceSynchronize());
  Reset();
  OK(cudaMemset(memory, 0, 64));
  OK(cudaDeviceSynchronize());  // Freeing pool memory does not wait.
  OK(cudaFree(memory));
}

CORRECT(ReleasingAContextStillInUse) {
  char* memory = Device(64);
  CUcontext primary = nullptr;
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuDevicePrimaryCtxRelease(0));
  OK(cudaFree(memory));
}

MISTAKE(LeakedRegistration, .error = "memory-leak", .says = {"4,096 bytes"},
        .options = kLeakCheck) {
  char* host = Pageable(kPage);
  BUG(cudaHostRegister(host, kPage, cudaHostRegisterDefault));
  if (fixed) OK(cudaHostUnregister(host));
}

MISTAKE(LeakedPhysicalMemory, .error = "memory-leak", .says = {"2,097,152 bytes"},
        .options = kLeakCheck) {
  const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                          .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle handle = 0;
  BUG(cuMemCreate(&handle, kGranule, &properties, 0));
  if (fixed) OK(cuMemRelease(handle));
}

MISTAKE(LeakInLoop, .error = "memory-leak", .says = {"5,000 bytes", "5 allocations"},
        .options = kLeakCheck) {
  for (int frame = 0; frame < 5; ++frame) {
    void* memory = nullptr;
    BUG(cudaMalloc(&memory, 1000));
    if (fixed) OK(cudaFree(memory));
  }
}

MISTAKE(LeakHiddenByReset, .error = "memory-leak", .says = {"1,000 bytes"}, .options = kLeakCheck) {
  void* memory = nullptr;
  BUG(cudaMallocHost(&memory, 1000));
  if (fixed) OK(cudaFreeHost(memory));
  Reset();
}

MISTAKE(OutOfMemory, .note = "out-of-memory", .says = {"1,099,511,627,776", "free"}) {
  Device(kGranule);
  void* memory = nullptr;
  BUG(cudaMalloc(&memory, fixed ? 64 : size_t{1} << 40));
  // Caching allocators go on to try again.
  OK(cudaMalloc(&memory, 64));
}

}  // namespace cuvet::scenarios
