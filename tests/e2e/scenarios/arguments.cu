// Pointers given to kernels, and the faults that follow from them.
#include "tests/e2e/scenarios/julia.h"
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

// These never touch their arguments, so that a warning is not followed by a fault.
__global__ void TakeBytes(int, const char*) {}
__global__ void TakeDoubles(double*) {}
__global__ void TakeDoublesAndBytes(double*, const char*) {}
__global__ void TakeVectors(float4*) {}

__global__ void TakePair(const char*, const char*, int) {}

struct View {
  int count;
  int* data;
};

__global__ void Store(char* data) { *data = 1; }
__global__ void StoreVector(float4* data) { *data = make_float4(1, 2, 3, 4); }
__global__ void StoreThroughView(View view) { *view.data = view.count; }
__global__ void Nap() { __nanosleep(1000); }

static CUfunction TakeBytesFunction() {
  cudaFunction_t function = nullptr;
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(TakeBytes)));
  return function;
}

// Large enough that a real driver unmaps it when it is freed.
constexpr size_t kLarge = 2 * kGranule;

MISTAKE(FreedArgument, .warning = "launch-freed-argument",
        .says = {"TakeBytes", "argument 2", "freed"}) {
  BUG_LAUNCH(TakeBytes<<<1, 1>>>(0, FreedUnless(fixed, Device(1000))));
}

MISTAKE(FreedArgumentBehindADisabledRule, .warning = "launch-freed-argument",
        .says = {"argument 2"}, .options = "disable=launch-misaligned-argument") {
  auto* misaligned = reinterpret_cast<double*>(Device(64) + 4);
  BUG_LAUNCH(TakeDoublesAndBytes<<<1, 1>>>(misaligned, FreedUnless(fixed, Device(1000))));
}

MISTAKE(ArgumentInsideFreed, .warning = "launch-freed-argument", .says = {"argument 2"}) {
  int count = 0;
  char* data = FreedUnless(fixed, Device(1000)) + 100;
  void* arguments[] = {&count, &data};
  const cudaLaunchConfig_t config = {.gridDim = 1, .blockDim = 1};
  BUG(cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(TakeBytes), arguments));
}

MISTAKE(ArgumentFreedOnSameStream, .warning = "launch-freed-argument", .says = {"freed"}) {
  const cudaStream_t stream = Stream();
  char* data = Pooled(1000, stream);
  if (!fixed) OK(cudaFreeAsync(data, stream));
  BUG_LAUNCH(TakeBytes<<<1, 1, 0, stream>>>(0, data));
}

MISTAKE(FreedArgumentInExtra, .warning = "launch-freed-argument", .says = {"argument 2"}) {
  const CUfunction function = TakeBytesFunction();
  struct {
    int count;
    char* data;
  } packed = {0, FreedUnless(fixed, Device(1000))};
  size_t bytes = sizeof(packed);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  BUG(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
}

MISTAKE(FreedArgumentOfCooperativeLaunch, .warning = "launch-freed-argument",
        .says = {"argument 2"}) {
  const CUfunction function = TakeBytesFunction();
  int count = 0;
  char* data = FreedUnless(fixed, Device(1000));
  void* arguments[] = {&count, &data};
  BUG(cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments));
}

// The first launch must not leave behind a verdict that outlives the memory.
MISTAKE(ArgumentFreedBetweenLaunches, .warning = "launch-freed-argument", .says = {"freed"}) {
  char* data = Device(1000);
  OK_LAUNCH(TakeBytes<<<1, 1>>>(0, data));
  BUG_LAUNCH(TakeBytes<<<1, 1>>>(0, FreedUnless(fixed, data)));
}

// Where the second of two neighbours starts is also where the first ends.
MISTAKE(FreedNeighbourIsNoEndPointer, .warning = "launch-freed-argument", .says = {"argument 2"}) {
  constexpr int kBytes = 8192;
  char* first = Device(kBytes);
  char* second = FreedUnless(fixed, Device(kBytes));
  OK_LAUNCH(TakePair<<<1, 1>>>(first, first + kBytes, 7));
  BUG_LAUNCH(TakePair<<<1, 1>>>(first, second, kBytes));
}

MISTAKE(BlockTooLargeBehindAWarning, .error = "launch-invalid-block", .says = {"2,048"},
        .foretold_by = "launch-misaligned-argument") {
  BUG_LAUNCH(TakeDoubles<<<1, fixed ? 1 : 2048>>>(
      reinterpret_cast<double*>(Device(64) + (fixed ? 8 : 4))));
}

MISTAKE(MisalignedVectors, .warning = "launch-misaligned-argument", .says = {"float4", "16"}) {
  BUG_LAUNCH(TakeVectors<<<1, 1>>>(reinterpret_cast<float4*>(Device(64) + (fixed ? 16 : 8))));
}

MISTAKE(MisalignedDoubles, .warning = "launch-misaligned-argument", .says = {"double", "8"}) {
  BUG_LAUNCH(TakeDoubles<<<1, 1>>>(reinterpret_cast<double*>(Device(64) + (fixed ? 8 : 4))));
}

// Cuvet must make no call of its own that would invalidate the capture.
MISTAKE(WarningDuringCapture, .warning = "launch-misaligned-argument", .says = {"float4"}) {
  const cudaStream_t stream = Stream();
  auto* vectors = reinterpret_cast<float4*>(Device(64) + (fixed ? 16 : 8));
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  BUG_LAUNCH(TakeVectors<<<1, 1, 0, stream>>>(vectors));
  OK(cudaStreamEndCapture(stream, &graph));
}

MISTAKE(FaultOnHostPointer, .error = "kernel-fault", .says = {"Store", "argument 1", "host"},
        .fatal = true) {
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  char* device = Device(64);
  OK_LAUNCH(Store<<<1, 1>>>(device));
  BUG_LAUNCH(Store<<<1, 1>>>(fixed ? device : Pageable(64)));
  // The error is sticky, but only the first call to meet it is reported.
  TRY(cudaDeviceSynchronize());
  TRY(cudaMemset(device, 0, 64));
}

MISTAKE(FaultOnNullPointer, .error = "kernel-fault", .says = {"Store", "null"}, .fatal = true) {
  char* device = Device(64);
  BUG_LAUNCH(Store<<<1, 1>>>(fixed ? device : nullptr));
  TRY(cudaMemcpy(Pageable(64), device, 64, kDownload));
}

MISTAKE(FaultOnHostPointerInStruct, .error = "kernel-fault", .says = {"StoreThroughView", "host"},
        .fatal = true) {
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  const View view = {1, reinterpret_cast<int*>(fixed ? Device(64) : Pageable(64))};
  BUG_LAUNCH(StoreThroughView<<<1, 1>>>(view));
}

MISTAKE(FaultAfterMisalignment, .error = "kernel-fault", .says = {"StoreVector", "align"},
        .foretold_by = "launch-misaligned-argument", .fatal = true) {
  BUG_LAUNCH(StoreVector<<<1, 1>>>(reinterpret_cast<float4*>(Device(64) + (fixed ? 16 : 8))));
}

MISTAKE(FaultOnFreedJuliaArray, .error = "kernel-fault", .says = {"clear", "freed"},
        .fatal = true) {
  const CUfunction kernel = LoadJuliaKernel();
  CuDeviceArray array = {FreedUnless(fixed, Device(kLarge))};
  void* arguments[] = {&array};
  BUG(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

MISTAKE(EccError, .error = "hardware-error", .says = {"ECC", "GPU-5c4e", "PCI"},
        .machine = "HARDWARE_ERROR=214", .fatal = true) {
  OK_LAUNCH(Store<<<1, 1>>>(fixed ? Device(64) : nullptr));
  BUG(cudaDeviceSynchronize());
}

// On the fake, any nap lasts 1.5 s.
MISTAKE(LongWait, .warning = "hang-timeout", .says = {"more than 1 s", "Nap"},
        .options = "hang_timeout=1", .machine = "DEVICES=1") {
  if (!fixed) OK_LAUNCH(Nap<<<1, 1>>>());
  BUG(cudaDeviceSynchronize());
}

MISTAKE(BlockedFreedArgument, .warning = "launch-freed-argument", .options = "on_error=block") {
  char* live = Device(64);
  const int result = BUG_LAUNCH(Store<<<1, 1>>>(FreedUnless(fixed, Device(kLarge))));
  VERIFY(fixed || result != cudaSuccess);
  OK_LAUNCH(Store<<<1, 1>>>(live));
}

CORRECT(HostPointerWithHmm, .machine = "PAGEABLE_ACCESS=1") {
  OK_LAUNCH(Store<<<1, 1>>>(Pageable(64)));
}

CORRECT(EveryKindOfMemoryAsArgument) {
  for (char* memory : {Device(64), Managed(64), Pinned(64), Pooled(64, cudaStreamLegacy),
                       MapGranule(Reserved(1))}) {
    OK_LAUNCH(Store<<<1, 1>>>(memory));
  }
}

}  // namespace cuvet::scenarios
