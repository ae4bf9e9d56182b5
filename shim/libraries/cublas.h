#ifndef CUVET_SHIM_LIBRARIES_CUBLAS_H_
#define CUVET_SHIM_LIBRARIES_CUBLAS_H_

// Translators for cuBLAS and cuBLASLt. Each serves all types of element, and both sizes of integer.

#include "shim/libraries/array.h"
#include "shim/libraries/library_hook.h"

namespace cuvet::translate::blas {

using Int = int64_t;
using Op = cublasOperation_t;
using Type = cudaDataType;

// The signature of a function, from that of its twin for 64-bit integers. Strides are long long in
// both.
template <typename Signature>
struct Narrow;
template <typename... Args>
struct Narrow<cublasStatus_t(Args...)> {
  using Type = cublasStatus_t(std::conditional_t<std::is_same_v<Args, int64_t>, int, Args>...);
};

void Gemm(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k, Array alpha,
          Array a, Int lda, Array b, Int ldb, Array beta, Array c, Int ldc);
void GemmBatched(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                 Array alpha, Array a, Int lda, Array b, Int ldb, Array beta, Array c, Int ldc,
                 Int count);
void GemmStrided(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                 Array alpha, Array a, Int lda, Int stride_a, Array b, Int ldb, Int stride_b,
                 Array beta, Array c, Int ldc, Int stride_c, Int count);
void TypedGemm(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
               Array alpha, Array a, Type type_a, Int lda, Array b, Type type_b, Int ldb,
               Array beta, Array c, Type type_c, Int ldc);
void GemmEx(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
            Array alpha, Array a, Type type_a, Int lda, Array b, Type type_b, Int ldb, Array beta,
            Array c, Type type_c, Int ldc, cublasComputeType_t compute, cublasGemmAlgo_t);
void GemmBatchedEx(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                   Array alpha, Array a, Type type_a, Int lda, Array b, Type type_b, Int ldb,
                   Array beta, Array c, Type type_c, Int ldc, Int count,
                   cublasComputeType_t compute, cublasGemmAlgo_t);
void GemmStridedEx(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                   Array alpha, Array a, Type type_a, Int lda, Int stride_a, Array b, Type type_b,
                   Int ldb, Int stride_b, Array beta, Array c, Type type_c, Int ldc, Int stride_c,
                   Int count, cublasComputeType_t compute, cublasGemmAlgo_t);
void Gemv(Translation& t, cublasHandle_t handle, Op op, Int m, Int n, Array alpha, Array a, Int lda,
          Array x, Int incx, Array beta, Array y, Int incy);
void GemvBatched(Translation& t, cublasHandle_t handle, Op op, Int m, Int n, Array alpha, Array a,
                 Int lda, Array x, Int incx, Array beta, Array y, Int incy, Int count);
void GemvStrided(Translation& t, cublasHandle_t handle, Op op, Int m, Int n, Array alpha, Array a,
                 Int lda, Int stride_a, Array x, Int incx, Int stride_x, Array beta, Array y,
                 Int incy, Int stride_y, Int count);
void Ger(Translation& t, cublasHandle_t handle, Int m, Int n, Array alpha, Array x, Int incx,
         Array y, Int incy, Array a, Int lda);
void Geam(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Array alpha,
          Array a, Int lda, Array beta, Array b, Int ldb, Array c, Int ldc);
void Symm(Translation& t, cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t, Int m,
          Int n, Array alpha, Array a, Int lda, Array b, Int ldb, Array beta, Array c, Int ldc);
void Syrk(Translation& t, cublasHandle_t handle, cublasFillMode_t, Op op, Int n, Int k, Array alpha,
          Array a, Int lda, Array beta, Array c, Int ldc);
void Trsm(Translation& t, cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t, Op,
          cublasDiagType_t diagonal, Int m, Int n, Array alpha, Array a, Int lda, Array b, Int ldb);
void Axpy(Translation& t, cublasHandle_t handle, Int n, Array alpha, Array x, Int incx, Array y,
          Int incy);
void AxpyEx(Translation& t, cublasHandle_t handle, Int n, Array alpha, Type type_alpha, Array x,
            Type type_x, Int incx, Array y, Type type_y, Int incy, Type);
void Scal(Translation& t, cublasHandle_t handle, Int n, Array alpha, Array x, Int incx);
void ScalEx(Translation& t, cublasHandle_t handle, Int n, Array alpha, Type type_alpha, Array x,
            Type type_x, Int incx, Type);
void CopyVector(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array y, Int incy);
void SwapVectors(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array y,
                 Int incy);
void Dot(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array y, Int incy,
         Array result);
void DotEx(Translation& t, cublasHandle_t handle, Int n, Array x, Type type_x, Int incx, Array y,
           Type type_y, Int incy, Array result, Type, Type);
void ReduceVector(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array result);
void SetWorkspace(Translation& t, cublasHandle_t handle, Array workspace, size_t bytes);

// The shapes and scalars of the groups are arrays on the host.
template <typename Count>
void GemmGrouped(Translation& t, cublasHandle_t handle, const Count* m, const Count* n,
                 const Count* k, Array a, Array b, Array c, Count groups, const Count* sizes);

inline constexpr auto Grouped = [](Translation& t, cublasHandle_t handle, auto /*op_a*/,
                                   auto /*op_b*/, auto m, auto n, auto k, auto /*alpha*/, Array a,
                                   auto /*lda*/, Array b, auto /*ldb*/, auto /*beta*/, Array c,
                                   auto /*ldc*/, auto groups, auto sizes) {
  GemmGrouped(t, handle, m, n, k, a, b, c, groups, sizes);
};
inline constexpr auto GroupedEx =
    [](Translation& t, cublasHandle_t handle, auto /*op_a*/, auto /*op_b*/, auto m, auto n, auto k,
       auto /*alpha*/, Array a, Type, auto /*lda*/, Array b, Type, auto /*ldb*/, auto /*beta*/,
       Array c, Type, auto /*ldc*/, auto groups, auto sizes,
       cublasComputeType_t) { GemmGrouped(t, handle, m, n, k, a, b, c, groups, sizes); };

void LtMatmul(Translation& t, cublasLtHandle_t, cublasLtMatmulDesc_t matmul, Array alpha, Array a,
              cublasLtMatrixLayout_t layout_a, Array b, cublasLtMatrixLayout_t layout_b, Array beta,
              Array c, cublasLtMatrixLayout_t layout_c, Array d, cublasLtMatrixLayout_t layout_d,
              const cublasLtMatmulAlgo_t*, Array workspace, size_t workspace_bytes,
              cudaStream_t stream);

}  // namespace cuvet::translate::blas

#endif  // CUVET_SHIM_LIBRARIES_CUBLAS_H_
