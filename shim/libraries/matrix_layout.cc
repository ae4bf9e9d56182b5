#include "shim/libraries/matrix_layout.h"

namespace cuvet::translate::blas {

LayoutReader::LayoutReader(GetAttribute get, size_t version)
    : get_(get), has_batch_mode_(version >= 120900) {
  if (get == nullptr) return;
  // A layout is plain data, which a program may keep on its stack. So the library can be shown one
  // in which every field differs. Later releases' layouts are larger.
  struct {
    MatrixLayout known = {CUDA_R_16BF, CUBLASLT_ORDER_COL32, 101, 102, 103, 104, 1, 105, 106};
    uint64_t room[32] = {};
  } sample;
  reads_in_place_ =
      AskForEach(reinterpret_cast<cublasLtMatrixLayout_t>(&sample)) == ReadInPlace(&sample);
}

MatrixLayout LayoutReader::AskForEach(cublasLtMatrixLayout_t layout) const {
  const auto ask = [&](cublasLtMatrixLayoutAttribute_t attribute, auto otherwise) {
    return Ask(get_, layout, attribute, otherwise);
  };
  return {.type = ask(CUBLASLT_MATRIX_LAYOUT_TYPE, UINT32_MAX),
          .order = ask(CUBLASLT_MATRIX_LAYOUT_ORDER, int32_t{-1}),
          .rows = ask(CUBLASLT_MATRIX_LAYOUT_ROWS, int64_t{0}),
          .columns = ask(CUBLASLT_MATRIX_LAYOUT_COLS, int64_t{0}),
          .ld = ask(CUBLASLT_MATRIX_LAYOUT_LD, int64_t{0}),
          .batch_count = ask(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t{1}),
          .batch_mode = static_cast<uint8_t>(
              has_batch_mode_ ? ask(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, int32_t{0})
                              : CUBLASLT_BATCH_MODE_STRIDED),
          .batch_stride = ask(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t{0}),
          .plane_offset = ask(CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, int64_t{0})};
}

}  // namespace cuvet::translate::blas
