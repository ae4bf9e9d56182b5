// A little of cuBLAS, cuFFT and NCCL: handles that remember their settings, and calls that compute
// nothing.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>

#include <algorithm>
#include <array>
#include <cstring>

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t mode = CUBLAS_POINTER_MODE_HOST;
};

namespace {

// A descriptor of cuBLASLt. Each attribute takes the place that its number gives, so it is not laid
// out as NVIDIA's are.
using Attributes = std::array<int64_t, 32>;

cublasStatus_t Read(const void* descriptor, int attribute, void* value, size_t bytes) {
  std::memcpy(value, static_cast<const int64_t*>(descriptor) + attribute,
              std::min(bytes, sizeof(int64_t)));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t ValidIf(bool is_valid) {
  return is_valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace

#define EXPORT extern "C" [[gnu::visibility("default")]]

EXPORT cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream) {
  *stream = handle->stream;
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* mode) {
  *mode = handle->mode;
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void*, size_t) {
  return ValidIf(handle != nullptr);
}
EXPORT cublasStatus_t cublasSgemm_v2(cublasHandle_t, cublasOperation_t op_a, cublasOperation_t,
                                     int m, int, int k, const float*, const float*, int lda,
                                     const float*, int, const float*, float*, int) {
  return ValidIf(lda >= (op_a == CUBLAS_OP_N ? m : k));
}
EXPORT cublasStatus_t cublasSgemmBatched(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
                                         int, int, const float*, const float* const*, int,
                                         const float* const*, int, const float*, float* const*, int,
                                         int count) {
  return ValidIf(count >= 0);
}
EXPORT cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t, cublasOperation_t,
                                                cublasOperation_t, int, int, int, const float*,
                                                const float*, int, long long, const float*, int,
                                                long long, const float*, float*, int, long long,
                                                int count) {
  return ValidIf(count >= 0);
}
EXPORT cublasStatus_t cublasSaxpy_v2(cublasHandle_t handle, int, const float*, const float*, int,
                                     float*, int) {
  return ValidIf(handle != nullptr);
}

EXPORT cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                                 uint64_t rows, uint64_t columns, int64_t ld) {
  *layout = reinterpret_cast<cublasLtMatrixLayout_t>(
      new Attributes{type, CUBLASLT_ORDER_COL, static_cast<int64_t>(rows),
                     static_cast<int64_t>(columns), ld, /*batch count*/ 1});
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmul, cublasComputeType_t,
                                               cudaDataType scale) {
  *matmul = reinterpret_cast<cublasLtMatmulDesc_t>(new Attributes{/*compute type*/ 0, scale});
  return CUBLAS_STATUS_SUCCESS;
}
EXPORT cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t layout,
                                                       cublasLtMatrixLayoutAttribute_t attribute,
                                                       void* value, size_t bytes, size_t*) {
  return Read(layout, attribute, value, bytes);
}
EXPORT cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t matmul,
                                                     cublasLtMatmulDescAttributes_t attribute,
                                                     void* value, size_t bytes, size_t*) {
  return Read(matmul, attribute, value, bytes);
}
EXPORT cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t, const void*,
                                     const void*, cublasLtMatrixLayout_t, const void*,
                                     cublasLtMatrixLayout_t, const void*, const void*,
                                     cublasLtMatrixLayout_t, void*, cublasLtMatrixLayout_t,
                                     const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t) {
  return ValidIf(handle != nullptr);
}

EXPORT cufftResult cufftPlan1d(cufftHandle* plan, int, cufftType, int) {
  static cufftHandle last = 0;
  *plan = ++last;
  return CUFFT_SUCCESS;
}
EXPORT cufftResult cufftExecR2C(cufftHandle plan, cufftReal*, cufftComplex*) {
  return plan > 0 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

// A communicator is the number of its ranks. This process is rank 1.
EXPORT int ncclCommCount(const int* comm, int* count) {
  *count = *comm;
  return 0;
}
EXPORT int ncclCommUserRank(const int*, int* rank) {
  *rank = 1;
  return 0;
}
EXPORT int ncclAllGather(const void*, void*, size_t, int, const int* comm, cudaStream_t) {
  return comm == nullptr;
}
EXPORT int ncclBroadcast(const void*, void*, size_t, int, int root, const int* comm, cudaStream_t) {
  return root >= *comm;
}
