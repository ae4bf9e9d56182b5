#ifndef CUVET_CORE_KERNELS_STATUS_H_
#define CUVET_CORE_KERNELS_STATUS_H_

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

#define CUVET_RETURN_IF_ERROR(expression)                             \
  do {                                                                \
    if (absl::Status error = (expression); !error.ok()) return error; \
  } while (false)

namespace cuvet::kernels {

absl::Status Invalid(const auto&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_STATUS_H_
