#ifndef CUVET_CORE_CHECKS_COMMON_DEFECTS_CUPY_ROW_REDUCTION_H_
#define CUVET_CORE_CHECKS_COMMON_DEFECTS_CUPY_ROW_REDUCTION_H_

#include "core/checks/common/defects/known_defects.h"

namespace cuvet {

// CuPy 13.6 hands a reduction over contiguous rows to CUB, with row offsets that it computes in an
// int. They wrap from 2^31 elements on.
extern const KnownDefect kCupyRowReduction;

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_DEFECTS_CUPY_ROW_REDUCTION_H_
