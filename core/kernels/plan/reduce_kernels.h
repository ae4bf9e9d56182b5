#ifndef CUVET_CORE_KERNELS_PLAN_REDUCE_KERNELS_H_
#define CUVET_CORE_KERNELS_PLAN_REDUCE_KERNELS_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {

// The name of a reduction's kernel in device/kernels.inc.
inline std::string KernelName(cuvet_op op, cuvet_type type, std::string_view way) {
  if (type == CUVET_BOOL) type = CUVET_UINT8;
  if (type == CUVET_INT64 && !IsMinOrMax(op)) type = CUVET_UINT64;
  return absl::StrCat("cuvet_", kOpNames[op], "_", kTypes[type].name, "_", way);
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_REDUCE_KERNELS_H_
