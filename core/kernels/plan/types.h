#ifndef CUVET_CORE_KERNELS_PLAN_TYPES_H_
#define CUVET_CORE_KERNELS_PLAN_TYPES_H_

#include <cstdint>
#include <string_view>

#include "cuvet/kernels.h"

namespace cuvet::kernels {

struct TypeFacts {
  std::string_view name;
  int64_t bytes;
  cuvet_type promoted;     // The type of its sums and products.
  cuvet_type accumulated;  // The type in which the kernels accumulate sums and products.
};

// In the order of cuvet_type.
inline constexpr TypeFacts kTypes[] = {
    {"bool", 1, CUVET_INT64, CUVET_UINT64},
    {"int8", 1, CUVET_INT64, CUVET_UINT64},
    {"int16", 2, CUVET_INT64, CUVET_UINT64},
    {"int32", 4, CUVET_INT64, CUVET_UINT64},
    {"int64", 8, CUVET_INT64, CUVET_UINT64},
    {"uint8", 1, CUVET_UINT64, CUVET_UINT64},
    {"uint16", 2, CUVET_UINT64, CUVET_UINT64},
    {"uint32", 4, CUVET_UINT64, CUVET_UINT64},
    {"uint64", 8, CUVET_UINT64, CUVET_UINT64},
    {"float16", 2, CUVET_FLOAT16, CUVET_FLOAT32},
    {"bfloat16", 2, CUVET_BFLOAT16, CUVET_FLOAT32},
    {"float32", 4, CUVET_FLOAT32, CUVET_FLOAT64},
    {"float64", 8, CUVET_FLOAT64, CUVET_FLOAT64},
    {"complex64", 8, CUVET_COMPLEX64, CUVET_COMPLEX128},
    {"complex128", 16, CUVET_COMPLEX128, CUVET_COMPLEX128},
};

// In the order of cuvet_op.
inline constexpr std::string_view kOpNames[] = {"sum", "prod", "min", "max"};

constexpr int64_t BytesOf(cuvet_type type) { return kTypes[type].bytes; }
constexpr bool IsMinOrMax(cuvet_op op) { return op == CUVET_MIN || op == CUVET_MAX; }

constexpr cuvet_type ResultType(cuvet_op op, cuvet_type in) {
  return IsMinOrMax(op) ? in : kTypes[in].promoted;
}

// Besides having the result's type, `out` may have that of an integer input, and then wraps.
constexpr bool CanHoldResult(cuvet_type out, cuvet_type result, cuvet_type in) {
  return out == result || (out == in && in != CUVET_BOOL);
}

// The type of the partial results that one pass of a reduction leaves for the next.
constexpr cuvet_type PartialType(cuvet_op op, cuvet_type in) {
  return IsMinOrMax(op) ? in : kTypes[in].accumulated;
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_TYPES_H_
