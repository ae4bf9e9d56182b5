// Calls of cuBLAS, cuFFT and NCCL, looked up as a binding would.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <dlfcn.h>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"
#include "tests/e2e/scenarios/torch_cache.h"

namespace cuvet::scenarios {
namespace {

template <typename Function>
Function* Find(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY);
  SkipUnless(handle != nullptr);
  return reinterpret_cast<Function*>(dlsym(handle, name));
}

#define QUOTE(name) #name
// Declares a variable that hides the function of the same name.
#define FIND(library, name) const auto name = Find<decltype(::name)>(library, QUOTE(name))
#define BLAS(name) FIND("libcublas.so.13", name)

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr auto kN = CUBLAS_OP_N;
constexpr auto kT = CUBLAS_OP_T;

float* Floats(size_t count) { return reinterpret_cast<float*>(Device(count * sizeof(float))); }

cublasHandle_t Handle() {
  BLAS(cublasCreate);
  Device(1);
  cublasHandle_t handle = nullptr;
  OK(cublasCreate(&handle));
  return handle;
}

using AllGather = int(const void*, void*, size_t, int, void*, cudaStream_t);
using Broadcast = int(const void*, void*, size_t, int, int, void*, cudaStream_t);
constexpr int kNcclFloat = 7;

}  // namespace

MISTAKE(LeadingDimensionOfRows, .error = "operand-out-of-bounds",
        .says = {"reads 261,376 bytes of A, which has 65,536", "is lda = 256 meant to be 64"},
        .options = "on_error=block") {
  BLAS(cublasSgemm);
  const cublasHandle_t handle = Handle();
  float *a = Floats(256 * 64), *b = Floats(128 * 64), *c = Floats(256 * 128);
  BUG(cublasSgemm(handle, kT, kN, 256, 128, 64, &kOne, a, fixed ? 64 : 256, b, 64, &kZero, c, 256));
}

MISTAKE(LeadingDimensionTooSmall, .error = "leading-dimension-too-small",
        .says = {"lda = 8, which must be at least 32", "transpose"}) {
  BLAS(cublasSgemm);
  const cublasHandle_t handle = Handle();
  float *a = Floats(256), *b = Floats(256), *c = Floats(256);
  BUG(cublasSgemm(handle, kN, kN, 32, 8, 8, &kOne, a, fixed ? 32 : 8, b, 8, &kZero, c, 32));
}

MISTAKE(OperandPastItsTensor, .error = "operand-out-of-bounds",
        .says = {"writes 1,028 bytes of y, which has at most 1,024"}) {
  BLAS(cublasSaxpy);
  const cublasHandle_t handle = Handle();
  float* y = reinterpret_cast<float*>(MakeTensor(Device(kGranule), 1024));
  const float* x = Floats(257);
  BUG(cublasSaxpy(handle, fixed ? 256 : 257, &kOne, x, 1, y, 1));
}

MISTAKE(StrideInBytes, .error = "operand-out-of-bounds", .says = {"of C", "in bytes"},
        .options = "on_error=block") {
  BLAS(cublasSgemmStridedBatched);
  const cublasHandle_t handle = Handle();
  float *a = Floats(64), *c = Floats(3 * 64);
  BUG(cublasSgemmStridedBatched(handle, kN, kN, 8, 8, 8, &kOne, a, 8, 0, a, 8, 0, &kZero, c, 8,
                                fixed ? 64 : 256, 3));
}

MISTAKE(BatchOverAHole, .error = "operand-out-of-bounds", .says = {"of A"},
        .options = "on_error=block") {
  BLAS(cublasSgemmStridedBatched);
  const cublasHandle_t handle = Handle();
  char* range = Reserved(3);
  for (char* granule : {range, range + 2 * kGranule}) GrantAccess(MapGranule(granule), 0);
  // The mistake's second matrix lies in the hole, right after its first.
  const float* a = reinterpret_cast<float*>(range + kGranule) - 64;
  float *b = Floats(64), *c = Floats(128);
  BUG(cublasSgemmStridedBatched(handle, kN, kN, 8, 8, 8, &kOne, a, 8,
                                fixed ? kGranule / 4 + 64 : 64, b, 8, 0, &kZero, c, 8, 64, 2));
}

CORRECT(OverlappingBatchWithColumnsOverAHole) {
  BLAS(cublasSgemmStridedBatched);
  char* range = Reserved(3);
  for (char* granule : {range, range + 2 * kGranule}) GrantAccess(MapGranule(granule), 0);
  constexpr int kRows = kGranule / 8;
  const float* a = reinterpret_cast<float*>(range);
  float *b = Floats(2), *c = Floats(4 * kRows);
  OK(cublasSgemmStridedBatched(Handle(), kN, kN, kRows, 1, 2, &kOne, a, kGranule / 2, 4, b, 2, 0,
                               &kZero, c, kRows, kRows, 4));
}

MISTAKE(BatchOfPointersOnHost, .error = "operand-on-host", .says = {"Aarray", "on the stack"},
        .options = "on_error=block") {
  BLAS(cublasSgemmBatched);
  const cublasHandle_t handle = Handle();
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  float* on_host[] = {Floats(64), Floats(64)};
  auto** on_device = reinterpret_cast<float**>(Device(sizeof(on_host)));
  OK(cudaMemcpy(on_device, on_host, sizeof(on_host), kUpload));
  float** a = fixed ? on_device : on_host;
  BUG(cublasSgemmBatched(handle, kN, kN, 8, 8, 8, &kOne, a, 8, on_device, 8, &kZero, on_device + 1,
                         8, 1));
}

MISTAKE(FreedOperand, .error = "use-after-free", .says = {"reads x"}, .options = "on_error=block") {
  BLAS(cublasSaxpy);
  const cublasHandle_t handle = Handle();
  float* y = Floats(64);
  const auto* x = reinterpret_cast<float*>(FreedUnless(fixed, Device(256)));
  BUG(cublasSaxpy(handle, 64, &kOne, x, 1, y, 1));
}

MISTAKE(HostScalarInDeviceMode, .error = "pointer-mode-mismatch", .says = {"alpha", "DEVICE"},
        .options = "on_error=block") {
  BLAS(cublasSaxpy);
  BLAS(cublasSetPointerMode);
  const cublasHandle_t handle = Handle();
  SkipUnless(Attribute(cudaDevAttrPageableMemoryAccess) == 0);
  float* x = Floats(128);
  OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  BUG(cublasSaxpy(handle, 32, fixed ? x + 127 : &kOne, x, 1, x + 64, 1));
}

MISTAKE(DeviceScalarInHostMode, .error = "pointer-mode-mismatch", .says = {"alpha", "HOST"},
        .options = "on_error=block") {
  BLAS(cublasSaxpy);
  const cublasHandle_t handle = Handle();
  float* x = Floats(128);
  BUG(cublasSaxpy(handle, 32, fixed ? &kOne : x + 127, x, 1, x + 64, 1));
}

MISTAKE(WorkspaceTooSmall, .warning = "operand-out-of-bounds", .says = {"of workspace"}) {
  BLAS(cublasSetWorkspace);
  const cublasHandle_t handle = Handle();
  char* workspace = Device(1 << 20);
  BUG(cublasSetWorkspace(handle, workspace, fixed ? 1 << 20 : 4 << 20));
}

MISTAKE(NoHandle, .note = "api-error", .says = {"the library's status"}) {
  BLAS(cublasSaxpy);
  const cublasHandle_t handle = Handle();
  float* x = Floats(64);
  BUG(cublasSaxpy(fixed ? handle : nullptr, 32, &kOne, x, 1, x + 32, 1));
}

CORRECT(OperandsThatAreNotRead) {
  BLAS(cublasSgemm);
  BLAS(cublasSaxpy);
  const cublasHandle_t handle = Handle();
  float* c = Floats(64);
  OK(cublasSgemm(handle, kN, kN, 8, 8, 0, &kOne, nullptr, 8, nullptr, 1, &kZero, c, 8));
  OK(cublasSgemm(handle, kN, kN, 8, 8, 8, &kZero, nullptr, 8, nullptr, 8, &kZero, c, 8));
  const float negative_zero = -kZero;
  OK(cublasSgemm(handle, kN, kN, 8, 8, 8, &negative_zero, c + 32, 8, c + 32, 8, &kZero, Floats(64),
                 8));
  OK(cublasSaxpy(handle, 0, &kOne, nullptr, 1, nullptr, 1));
  OK(cublasSaxpy(handle, 22, &kOne, Floats(1), 0, c, -3));
}

MISTAKE(LtResultTooSmall, .error = "operand-out-of-bounds", .says = {"writes 4,096 bytes of D"},
        .options = "on_error=block") {
  BLAS(cublasLtMatrixLayoutCreate);
  BLAS(cublasLtMatmulDescCreate);
  BLAS(cublasLtMatmul);
  const auto handle = reinterpret_cast<cublasLtHandle_t>(Handle());
  cublasLtMatrixLayout_t square = nullptr;
  cublasLtMatmulDesc_t matmul = nullptr;
  OK(cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 32, 32, 32));
  OK(cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  float *a = Floats(1024), *d = Floats(fixed ? 1024 : 512);
  BUG(cublasLtMatmul(handle, matmul, &kOne, a, square, a, square, &kZero, d, square, d, square,
                     nullptr, nullptr, 0, nullptr));
}

MISTAKE(LibraryCallRaces, .warning = "stream-race", .says = {"reads x"},
        .options = "stream_order=1") {
  BLAS(cublasSaxpy);
  BLAS(cublasSetStream);
  const cublasHandle_t handle = Handle();
  const cudaStream_t first = Stream();
  float *x = Floats(128), *y = Floats(64);
  OK(cublasSetStream(handle, Stream()));
  OK(cudaMemsetAsync(x + (fixed ? 64 : 63), 0, 4, first));
  BUG(cublasSaxpy(handle, 64, &kOne, x, 1, y, 1));
}

MISTAKE(HalfSpectrumLacksOneElement, .error = "operand-out-of-bounds",
        .says = {"1,040 bytes of odata"}, .options = "on_error=block") {
  FIND("libcufft.so.12", cufftPlan1d);
  FIND("libcufft.so.12", cufftExecR2C);
  float* signal = Floats(2 * 128);
  auto* spectrum = reinterpret_cast<cufftComplex*>(Floats(2 * 2 * (fixed ? 65 : 64)));
  cufftHandle plan = 0;
  OK(cufftPlan1d(&plan, 128, CUFFT_R2C, 2));
  BUG(cufftExecR2C(plan, signal, spectrum));
}

// These need the fake's communicator of four ranks.
MISTAKE(GatherIntoOneRanksRoom, .error = "operand-out-of-bounds",
        .says = {"of recvbuff", "from each of 4 ranks"}, .machine = "DEVICES=1") {
  auto* ncclAllGather = Find<AllGather>("libnccl.so.2", "ncclAllGather");
  int comm = 4;
  float *own = Floats(64), *all = Floats(fixed ? 256 : 64);
  BUG(ncclAllGather(own, all, 64, kNcclFloat, &comm, nullptr));
}

MISTAKE(OnlyTheRootSends, .error = "null-pointer", .says = {"sendbuff"}, .machine = "DEVICES=1") {
  auto* ncclBroadcast = Find<Broadcast>("libnccl.so.2", "ncclBroadcast");
  int comm = 4;
  float* received = Floats(64);
  BUG(ncclBroadcast(nullptr, received, 64, kNcclFloat, fixed ? 0 : 1, &comm, nullptr));
}

}  // namespace cuvet::scenarios
