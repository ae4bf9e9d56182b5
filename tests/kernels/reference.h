// Reductions the simple way, in the widest types that the host has.

#ifndef TESTS_KERNELS_REFERENCE_H_
#define TESTS_KERNELS_REFERENCE_H_

#include <complex>
#include <cstdint>
#include <span>

#include "cuvet/kernels.h"
#include "tests/kernels/buffer.h"

namespace kernel_tests {

// Elements of a type whose sums and products are exact in any order; some are NaN if `has_nan`.
Bytes RandomElements(cuvet_op op, cuvet_type type, int64_t bytes, uint64_t seed, bool has_nan);

// The values as an array of an integer type.
Bytes PackIntegers(std::span<const int64_t> values, cuvet_type type);

class Reference {
 public:
  Reference(cuvet_op op, cuvet_type type);

  void Add(const uint8_t* element);
  // Whether `result`, of `type`, is right. If so, it is also copied to `expected`.
  bool Accept(cuvet_type type, const uint8_t* result, uint8_t* expected) const;

 private:
  cuvet_op op_;
  cuvet_type type_;
  __int128 integer_ = 0;
  std::complex<double> number_;
};

}  // namespace kernel_tests

#endif  // TESTS_KERNELS_REFERENCE_H_
