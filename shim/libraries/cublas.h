#ifndef CUVET_SHIM_LIBRARIES_CUBLAS_H_
#define CUVET_SHIM_LIBRARIES_CUBLAS_H_

// Translators for cuBLAS and cuBLASLt. Each serves all types of element, and both sizes of integer.

#include <algorithm>
#include <utility>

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

using Use = LibraryOperand::Use;

// The scalars' places in LibraryCall::scalars.
inline constexpr int8_t kAlpha = 0;
inline constexpr int8_t kBeta = 1;

// The names of an operand, of its step, and of a batch's array of pointers to it.
struct Names {
  const char* operand;
  const char* step;
  const char* pointers;
};
inline constexpr Names kA = {"A", "lda", "Aarray"};
inline constexpr Names kB = {"B", "ldb", "Barray"};
inline constexpr Names kC = {"C", "ldc", "Carray"};
inline constexpr Names kD = {"D", "ldd", "Darray"};
inline constexpr Names kX = {"x", "incx", "xarray"};
inline constexpr Names kY = {"y", "incy", "yarray"};

struct BlasOperand {
  LibraryOperand operand;
  const char* pointers = nullptr;  // Set if the address is that of an array of pointers.
};

// `op` makes a matrix of `rows` and `columns` from the one that is stored.
inline BlasOperand Matrix(const Names& names, Array array, Int rows, Int columns, Int ld,
                          Op op = CUBLAS_OP_N) {
  if (op == CUBLAS_OP_T || op == CUBLAS_OP_C) std::swap(rows, columns);
  return {{.name = names.operand,
           .address = array.address,
           .element_bits = array.bits,
           .is_matrix = rows > 0,
           .length = rows,
           .lines = columns,
           .step = ld,
           .step_name = names.step},
          array.is_of_pointers ? names.pointers : nullptr};
}

// A negative increment covers the same bytes, from the other end.
inline BlasOperand Vector(const Names& names, Array array, Int count, Int increment) {
  const bool is_packed = increment == 1 || increment == -1;
  return {{.name = names.operand,
           .address = array.address,
           .element_bits = array.bits,
           .length = is_packed ? count : 1,
           .lines = is_packed ? 1 : count,
           .step = std::abs(increment),
           .step_name = is_packed ? nullptr : names.step},
          array.is_of_pointers ? names.pointers : nullptr};
}

inline LibraryOperand Pointers(const char* name, Address address, Int count) {
  return {.name = name, .address = address, .element_bits = 8 * sizeof(Address), .length = count};
}

inline LibraryOperand Workspace(Array workspace, size_t bytes) {
  // cuBLAS takes a null workspace as none.
  return {.name = "workspace",
          .address = workspace.address,
          .element_bits = 8,
          .use = Use::kMayUse,
          .length = workspace.address != 0 ? static_cast<Int>(bytes) : 0};
}

// The type of alpha and beta. For complex ones, the real part alone tells that they may be zero.
inline Type ScalarType(cublasComputeType_t compute) {
  if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return CUDA_R_16F;
  return compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC ? CUDA_R_64F
                                                                                 : CUDA_R_32F;
}

// Builds the LibraryCall for a call that works on `count` sets of operands.
class BlasCall {
 public:
  BlasCall(Translation& t, cublasHandle_t handle, Int count = 1) : out_(t.out), count_(count) {
    cudaStream_t stream = nullptr;
    cublasPointerMode_t mode = CUBLAS_POINTER_MODE_HOST;
    if (handle == nullptr || t.library.get_stream == nullptr ||
        t.library.get_pointer_mode == nullptr ||
        t.library.get_stream(handle, &stream) != CUBLAS_STATUS_SUCCESS ||
        t.library.get_pointer_mode(handle, &mode) != CUBLAS_STATUS_SUCCESS) {
      count_ = 0;
    }
    out_.stream = stream;
    out_.are_scalars_on_device = mode == CUBLAS_POINTER_MODE_DEVICE;
  }

  LibraryOperand& Add(const BlasOperand& given, Use use, Int stride = 0) {
    LibraryOperand& operand = out_.operands.Add(given.operand);
    operand.is_matrix &= count_ > 0;
    operand.use = use;
    operand.batch = count_;
    operand.stride = stride;
    if (given.pointers == nullptr) return operand;
    // The matrices' own addresses are in device memory, where cuvet does not read them.
    const Int pointers = operand.IsUsed() ? count_ : 0;
    operand.use = Use::kNone;
    return out_.operands.Add(Pointers(given.pointers, operand.address, pointers));
  }
  void Input(const BlasOperand& given, Int stride = 0) {
    Add(given, Use::kReads, stride).scaled_by = kAlpha;
  }
  void Output(const BlasOperand& given, Int stride = 0) { Add(given, Use::kWrites, stride); }

  void Scalars(Array alpha, std::optional<Array> beta = std::nullopt) {
    out_.scalars.Add({"alpha", alpha.address, alpha.bits / 8});
    if (beta) out_.scalars.Add({"beta", beta->address, alpha.bits / 8});
  }
  void Result(Array result) {
    out_.scalars.Add({.name = "result", .address = result.address, .is_result = true});
  }

 private:
  LibraryCall& out_;
  Int count_;
};

// Describes a matrix of cuBLASLt. The operand has no elements if its layout is not a plain one.
[[gnu::hot, gnu::noinline]] inline LibraryOperand OperandOf(const Names& names,
                                                            cublasLtMatrixLayout_t handle,
                                                            const LibraryCopy& library) {
  if (handle == nullptr) return {};
  const MatrixLayout layout = library.layouts.Read(handle);
  const auto type = static_cast<Type>(layout.type);
  const bool is_complex = type == CUDA_C_8I || type == CUDA_C_16F || type == CUDA_C_16BF ||
                          type == CUDA_C_32F || type == CUDA_C_64F;
  if ((layout.order != CUBLASLT_ORDER_COL && layout.order != CUBLASLT_ORDER_ROW) ||
      (is_complex && layout.plane_offset != 0) ||
      layout.batch_mode != CUBLASLT_BATCH_MODE_STRIDED) {
    return {};
  }
  LibraryOperand operand =
      Matrix(names, Array(handle).Of(type), layout.rows, layout.columns, layout.ld,
             layout.order == CUBLASLT_ORDER_ROW ? CUBLAS_OP_T : CUBLAS_OP_N)
          .operand;
  // A leading dimension of zero repeats one column, as for a bias.
  operand.is_matrix &= operand.step != 0;
  operand.batch = layout.batch_count;
  if (operand.batch > 1) operand.stride = layout.batch_stride;
  return operand;
}

inline void GemmStrided(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n,
                        Int k, Array alpha, Array a, Int lda, Int stride_a, Array b, Int ldb,
                        Int stride_b, Array beta, Array c, Int ldc, Int stride_c, Int count) {
  BlasCall blas(t, handle, count);
  const Int live_k = m > 0 && n > 0 ? k : 0;
  blas.Input(Matrix(kA, a, m, live_k, lda, op_a), stride_a);
  blas.Input(Matrix(kB, b, live_k, n, ldb, op_b), stride_b);
  blas.Output(Matrix(kC, c, m, n, ldc), stride_c);
  blas.Scalars(alpha, beta);
}

inline void Gemm(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                 Array alpha, Array a, Int lda, Array b, Int ldb, Array beta, Array c, Int ldc) {
  GemmStrided(t, handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

inline void GemmBatched(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n,
                        Int k, Array alpha, Array a, Int lda, Array b, Int ldb, Array beta, Array c,
                        Int ldc, Int count) {
  GemmStrided(t, handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, count);
}

inline void TypedGemm(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                      Array alpha, Array a, Type type_a, Int lda, Array b, Type type_b, Int ldb,
                      Array beta, Array c, Type type_c, Int ldc) {
  Gemm(t, handle, op_a, op_b, m, n, k, alpha, a.Of(type_a), lda, b.Of(type_b), ldb, beta,
       c.Of(type_c), ldc);
}

inline void GemmEx(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Int k,
                   Array alpha, Array a, Type type_a, Int lda, Array b, Type type_b, Int ldb,
                   Array beta, Array c, Type type_c, Int ldc, cublasComputeType_t compute,
                   cublasGemmAlgo_t) {
  TypedGemm(t, handle, op_a, op_b, m, n, k, alpha.Of(ScalarType(compute)), a, type_a, lda, b,
            type_b, ldb, beta, c, type_c, ldc);
}

inline void GemmBatchedEx(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n,
                          Int k, Array alpha, Array a, Type type_a, Int lda, Array b, Type type_b,
                          Int ldb, Array beta, Array c, Type type_c, Int ldc, Int count,
                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  GemmBatched(t, handle, op_a, op_b, m, n, k, alpha.Of(ScalarType(compute)), a.Of(type_a), lda,
              b.Of(type_b), ldb, beta, c.Of(type_c), ldc, count);
}

inline void GemmStridedEx(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n,
                          Int k, Array alpha, Array a, Type type_a, Int lda, Int stride_a, Array b,
                          Type type_b, Int ldb, Int stride_b, Array beta, Array c, Type type_c,
                          Int ldc, Int stride_c, Int count, cublasComputeType_t compute,
                          cublasGemmAlgo_t) {
  GemmStrided(t, handle, op_a, op_b, m, n, k, alpha.Of(ScalarType(compute)), a.Of(type_a), lda,
              stride_a, b.Of(type_b), ldb, stride_b, beta, c.Of(type_c), ldc, stride_c, count);
}

inline void GemvStrided(Translation& t, cublasHandle_t handle, Op op, Int m, Int n, Array alpha,
                        Array a, Int lda, Int stride_a, Array x, Int incx, Int stride_x, Array beta,
                        Array y, Int incy, Int stride_y, Int count) {
  BlasCall blas(t, handle, m > 0 && n > 0 ? count : 0);
  blas.Input(Matrix(kA, a, m, n, lda), stride_a);
  blas.Input(Vector(kX, x, op == CUBLAS_OP_N ? n : m, incx), stride_x);
  blas.Output(Vector(kY, y, op == CUBLAS_OP_N ? m : n, incy), stride_y);
  blas.Scalars(alpha, beta);
}

inline void Gemv(Translation& t, cublasHandle_t handle, Op op, Int m, Int n, Array alpha, Array a,
                 Int lda, Array x, Int incx, Array beta, Array y, Int incy) {
  GemvStrided(t, handle, op, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, 1);
}

inline void GemvBatched(Translation& t, cublasHandle_t handle, Op op, Int m, Int n, Array alpha,
                        Array a, Int lda, Array x, Int incx, Array beta, Array y, Int incy,
                        Int count) {
  GemvStrided(t, handle, op, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, count);
}

inline void Ger(Translation& t, cublasHandle_t handle, Int m, Int n, Array alpha, Array x, Int incx,
                Array y, Int incy, Array a, Int lda) {
  BlasCall blas(t, handle, m > 0 && n > 0 ? 1 : 0);
  blas.Input(Vector(kX, x, m, incx));
  blas.Input(Vector(kY, y, n, incy));
  blas.Output(Matrix(kA, a, m, n, lda));
  blas.Scalars(alpha);
}

inline void Geam(Translation& t, cublasHandle_t handle, Op op_a, Op op_b, Int m, Int n, Array alpha,
                 Array a, Int lda, Array beta, Array b, Int ldb, Array c, Int ldc) {
  BlasCall blas(t, handle);
  // A matrix may be left out if its scalar is zero, and cuvet cannot read a scalar on the device.
  const Use use = t.out.are_scalars_on_device ? Use::kNone : Use::kReads;
  blas.Add(Matrix(kA, a, m, n, lda, op_a), use).scaled_by = kAlpha;
  blas.Add(Matrix(kB, b, m, n, ldb, op_b), use).scaled_by = kBeta;
  blas.Output(Matrix(kC, c, m, n, ldc));
  blas.Scalars(alpha, beta);
}

inline void Symm(Translation& t, cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t,
                 Int m, Int n, Array alpha, Array a, Int lda, Array b, Int ldb, Array beta, Array c,
                 Int ldc) {
  BlasCall blas(t, handle, m > 0 && n > 0 ? 1 : 0);
  const Int order = side == CUBLAS_SIDE_LEFT ? m : n;
  blas.Add(Matrix(kA, a, order, order, lda), Use::kPartly).scaled_by = kAlpha;
  blas.Input(Matrix(kB, b, m, n, ldb));
  blas.Output(Matrix(kC, c, m, n, ldc));
  blas.Scalars(alpha, beta);
}

inline void Syrk(Translation& t, cublasHandle_t handle, cublasFillMode_t, Op op, Int n, Int k,
                 Array alpha, Array a, Int lda, Array beta, Array c, Int ldc) {
  BlasCall blas(t, handle);
  blas.Input(Matrix(kA, a, n, k, lda, op));
  blas.Add(Matrix(kC, c, n, n, ldc), Use::kPartly);
  blas.Scalars(alpha, beta);
}

inline void Trsm(Translation& t, cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t, Op,
                 cublasDiagType_t diagonal, Int m, Int n, Array alpha, Array a, Int lda, Array b,
                 Int ldb) {
  BlasCall blas(t, handle, m > 0 && n > 0 ? 1 : 0);
  const Int order = side == CUBLAS_SIDE_LEFT ? m : n;
  // A unit diagonal is not read, and it holds the matrix's last element.
  blas.Add(Matrix(kA, a, order, order, lda),
           diagonal == CUBLAS_DIAG_UNIT ? Use::kNone : Use::kPartly)
      .scaled_by = kAlpha;
  blas.Output(Matrix(kB, b, m, n, ldb));
  blas.Scalars(alpha);
}

inline void Axpy(Translation& t, cublasHandle_t handle, Int n, Array alpha, Array x, Int incx,
                 Array y, Int incy) {
  BlasCall blas(t, handle);
  blas.Input(Vector(kX, x, n, incx));
  blas.Output(Vector(kY, y, n, incy));
  blas.Scalars(alpha);
}

inline void AxpyEx(Translation& t, cublasHandle_t handle, Int n, Array alpha, Type type_alpha,
                   Array x, Type type_x, Int incx, Array y, Type type_y, Int incy, Type) {
  Axpy(t, handle, n, alpha.Of(type_alpha), x.Of(type_x), incx, y.Of(type_y), incy);
}

inline void Scal(Translation& t, cublasHandle_t handle, Int n, Array alpha, Array x, Int incx) {
  BlasCall blas(t, handle, incx > 0 ? 1 : 0);
  blas.Output(Vector(kX, x, n, incx));
  blas.Scalars(alpha);
}

inline void ScalEx(Translation& t, cublasHandle_t handle, Int n, Array alpha, Type type_alpha,
                   Array x, Type type_x, Int incx, Type) {
  Scal(t, handle, n, alpha.Of(type_alpha), x.Of(type_x), incx);
}

inline void CopyVector(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array y,
                       Int incy) {
  BlasCall blas(t, handle);
  blas.Add(Vector(kX, x, n, incx), Use::kReads);
  blas.Output(Vector(kY, y, n, incy));
}

inline void SwapVectors(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array y,
                        Int incy) {
  BlasCall blas(t, handle);
  blas.Output(Vector(kX, x, n, incx));
  blas.Output(Vector(kY, y, n, incy));
}

inline void Dot(Translation& t, cublasHandle_t handle, Int n, Array x, Int incx, Array y, Int incy,
                Array result) {
  BlasCall blas(t, handle);
  blas.Add(Vector(kX, x, n, incx), Use::kReads);
  blas.Add(Vector(kY, y, n, incy), Use::kReads);
  blas.Result(result);
}

inline void DotEx(Translation& t, cublasHandle_t handle, Int n, Array x, Type type_x, Int incx,
                  Array y, Type type_y, Int incy, Array result, Type, Type) {
  Dot(t, handle, n, x.Of(type_x), incx, y.Of(type_y), incy, result);
}

// Not inlined, as it would be into each of its 32 hooks.
[[gnu::noinline]] inline void ReduceVector(Translation& t, cublasHandle_t handle, Int n, Array x,
                                           Int incx, Array result) {
  BlasCall blas(t, handle, incx > 0 ? 1 : 0);
  blas.Add(Vector(kX, x, n, incx), Use::kReads);
  blas.Result(result);
}

inline void SetWorkspace(Translation& t, cublasHandle_t, Array workspace, size_t bytes) {
  t.out.operands.Add(Workspace(workspace, bytes));
}

// The shapes and scalars of the groups are arrays on the host.
template <typename Count>
void GemmGrouped(Translation& t, cublasHandle_t handle, const Count* m, const Count* n,
                 const Count* k, Array a, Array b, Array c, Count groups, const Count* sizes) {
  const BlasCall blas(t, handle);
  if (m == nullptr || n == nullptr || k == nullptr || sizes == nullptr) return;
  Int all = 0;
  Int up_to_last_used = 0;
  for (Count group = 0; group < groups; ++group) {
    all += sizes[group];
    if (m[group] > 0 && n[group] > 0 && k[group] > 0) up_to_last_used = all;
  }
  for (const auto& [names, array] : {std::pair(kA, a), {kB, b}, {kC, c}}) {
    t.out.operands.Add(Pointers(names.pointers, array.address, up_to_last_used));
  }
}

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

[[gnu::hot, gnu::noinline]] inline void LtMatmul(
    Translation& t, cublasLtHandle_t, cublasLtMatmulDesc_t matmul, Array alpha, Array a,
    cublasLtMatrixLayout_t layout_a, Array b, cublasLtMatrixLayout_t layout_b, Array beta, Array c,
    cublasLtMatrixLayout_t layout_c, Array d, cublasLtMatrixLayout_t layout_d,
    const cublasLtMatmulAlgo_t*, Array workspace, size_t workspace_bytes, cudaStream_t stream) {
  t.out.stream = stream;
  if (matmul == nullptr || t.library.layouts.getter() == nullptr || t.library.get_matmul == nullptr)
    return;
  LibraryOperand result = OperandOf(kD, layout_d, t.library);
  if (!result.IsUsed()) return;
  const auto add = [&](const LibraryOperand& shape, Array array, Use use) -> LibraryOperand& {
    LibraryOperand& operand = t.out.operands.Add(shape);
    operand.address = array.address;
    operand.use = use;
    return operand;
  };
  const int32_t mode =
      Ask(t.library.get_matmul, matmul, CUBLASLT_MATMUL_DESC_POINTER_MODE, int32_t{-1});
  t.out.are_scalars_on_device = mode != CUBLASLT_POINTER_MODE_HOST;
  const auto scale = static_cast<Type>(
      Ask(t.library.get_matmul, matmul, CUBLASLT_MATMUL_DESC_SCALE_TYPE, int32_t{CUDA_R_32F}));
  t.out.scalars.Add({"alpha", alpha.address, BitsOf(scale) / 8});
  if (mode == CUBLASLT_POINTER_MODE_HOST || mode == CUBLASLT_POINTER_MODE_DEVICE)
    t.out.scalars.Add({"beta", beta.address, BitsOf(scale) / 8});
  add(OperandOf(kA, layout_a, t.library), a, Use::kReads).scaled_by = kAlpha;
  add(OperandOf(kB, layout_b, t.library), b, Use::kReads).scaled_by = kAlpha;
  add(result, d, Use::kWrites);
  // With a beta of zero, C may be anything.
  if (c.address != d.address && c.address != 0 && mode == CUBLASLT_POINTER_MODE_HOST) {
    add(OperandOf(kC, layout_c, t.library), c, Use::kReads).scaled_by = kBeta;
  }
  t.out.operands.Add(Workspace(workspace, workspace_bytes));
}

}  // namespace cuvet::translate::blas

#endif  // CUVET_SHIM_LIBRARIES_CUBLAS_H_
