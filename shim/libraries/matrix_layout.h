#ifndef CUVET_SHIM_LIBRARIES_MATRIX_LAYOUT_H_
#define CUVET_SHIM_LIBRARIES_MATRIX_LAYOUT_H_

#include <cstdint>
#include <cstring>

#include "shim/libraries/library_api.h"

namespace cuvet::translate::blas {

// Reads one of cuBLASLt's attributes. `otherwise` is for a release that does not have it.
template <typename Value, typename Get, typename Descriptor, typename Attribute>
Value Ask(Get get, Descriptor descriptor, Attribute attribute, Value otherwise) {
  Value value = otherwise;
  size_t written = 0;
  return get(descriptor, attribute, &value, sizeof(value), &written) == CUBLAS_STATUS_SUCCESS
             ? value
             : otherwise;
}

// The attributes of a cublasLtMatrixLayout_t, placed as cuBLASLt from 12.4 to 13.11 stores them.
struct MatrixLayout {
  bool operator==(const MatrixLayout&) const = default;

  uint32_t type;
  int32_t order;
  int64_t rows;
  int64_t columns;
  int64_t ld;
  int32_t batch_count;
  uint8_t batch_mode;
  int64_t batch_stride;
  int64_t plane_offset;
};

// Reads the layouts of one copy of cuBLASLt. Asking for each attribute costs more than all else
// that cuvet does for a GEMM, so a layout is read in place if the library proves to store a
// MatrixLayout.
class LayoutReader {
 public:
  using GetAttribute = decltype(&cublasLtMatrixLayoutGetAttribute);

  LayoutReader() = default;
  // `version` is the result of cublasLtGetVersion.
  LayoutReader(GetAttribute get, size_t version);

  // Null if the library is not cuBLASLt.
  GetAttribute getter() const { return get_; }

  MatrixLayout Read(cublasLtMatrixLayout_t layout) const {
    return reads_in_place_ ? ReadInPlace(layout) : AskForEach(layout);
  }

 private:
  MatrixLayout ReadInPlace(const void* layout) const {
    MatrixLayout copy = {};
    std::memcpy(&copy, layout, sizeof(copy));
    if (!has_batch_mode_) copy.batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
    return copy;
  }
  MatrixLayout AskForEach(cublasLtMatrixLayout_t layout) const;

  GetAttribute get_ = nullptr;
  bool has_batch_mode_ = false;
  bool reads_in_place_ = false;
};

}  // namespace cuvet::translate::blas

#endif  // CUVET_SHIM_LIBRARIES_MATRIX_LAYOUT_H_
