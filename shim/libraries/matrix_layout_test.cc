#include "shim/libraries/matrix_layout.h"

#include <array>

#include "gtest/gtest.h"

namespace cuvet::translate::blas {
namespace {

// Where each attribute lies in a layout, and its bytes.
struct Field {
  size_t offset;
  size_t bytes;
};
using Fields = std::array<Field, 9>;

// As found in cuBLASLt 12.4, 13.1 and 13.11.
constexpr Fields kNvidias = {
    {{0, 4}, {4, 4}, {8, 8}, {16, 8}, {24, 8}, {32, 4}, {40, 8}, {48, 8}, {36, 1}}};

Fields fields;
int questions = 0;

cublasStatus_t Get(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute,
                   void* value, size_t bytes, size_t*) {
  ++questions;
  std::memset(value, 0, bytes);
  std::memcpy(value, reinterpret_cast<const char*>(layout) + fields[attribute].offset,
              fields[attribute].bytes);
  return CUBLAS_STATUS_SUCCESS;
}

MatrixLayout Read() {
  const LayoutReader reader(Get, 130100);
  cublasLtMatrixLayoutOpaque_t layout = {{CUDA_R_64F, 3, 5, 7, 2, 35}};
  questions = 0;
  return reader.Read(&layout);
}

TEST(LayoutReader, ReadsAKnownLayoutInPlace) {
  fields = kNvidias;
  EXPECT_EQ(Read(), (MatrixLayout{CUDA_R_64F, CUBLASLT_ORDER_COL, 3, 5, 7, 2, 0, 35, 0}));
  EXPECT_EQ(questions, 0);
}

TEST(LayoutReader, AsksIfAnyFieldHasMoved) {
  for (size_t moved = 0; moved < fields.size(); ++moved) {
    fields = kNvidias;
    fields[moved].offset = 56;
    Read();
    EXPECT_GT(questions, 0) << moved;
  }
  fields = kNvidias;
  std::swap(fields[CUBLASLT_MATRIX_LAYOUT_ROWS], fields[CUBLASLT_MATRIX_LAYOUT_COLS]);
  EXPECT_EQ(Read().rows, 5);
}

}  // namespace
}  // namespace cuvet::translate::blas
