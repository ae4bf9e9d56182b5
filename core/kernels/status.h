#ifndef CUVET_CORE_KERNELS_STATUS_H_
#define CUVET_CORE_KERNELS_STATUS_H_

#include "absl/status/status.h"

#define CUVET_RETURN_IF_ERROR(expression)                             \
  do {                                                                \
    if (absl::Status error = (expression); !error.ok()) return error; \
  } while (false)

#endif  // CUVET_CORE_KERNELS_STATUS_H_
