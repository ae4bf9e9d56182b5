// The driver, and the primary contexts in which the array libraries work.
#ifndef CUVET_TOOLS_PYTHON_NATIVE_DEVICES_H_
#define CUVET_TOOLS_PYTHON_NATIVE_DEVICES_H_

#include "absl/status/statusor.h"
#include "core/kernels/driver.h"

namespace cuvet::python {

// Starts the context, also after a reset, and holds it for good so that the kernels stay loaded.
absl::StatusOr<CUcontext> RetainPrimaryContext(int64_t device);

// Retains the context on the first call only.
absl::StatusOr<CUcontext> PrimaryContext(int device);

// The device of the current context, or 0 if there is none.
int CurrentDevice();

// Its functions may be called once a context has been retained.
const kernels::Driver& TheDriver();

}  // namespace cuvet::python

#endif  // CUVET_TOOLS_PYTHON_NATIVE_DEVICES_H_
