#ifndef CUVET_TOOLS_PYTHON_NATIVE_VIEW_H_
#define CUVET_TOOLS_PYTHON_NATIVE_VIEW_H_

#include <cuda.h>

#include <optional>

#include "core/kernels/request.h"

namespace cuvet::python {

// An array as the kernels see it, whichever library it belongs to.
struct View {
  kernels::Array array;
  std::optional<int> device;  // Empty for the host.
  // Empty if the library has no stream on which its later work would wait for ours.
  std::optional<CUstream> stream;
};

}  // namespace cuvet::python

#endif  // CUVET_TOOLS_PYTHON_NATIVE_VIEW_H_
