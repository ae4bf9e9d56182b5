// Chooses the stream of a call, and orders it against the streams of both arrays.
#ifndef CUVET_TOOLS_PYTHON_NATIVE_STREAMS_H_
#define CUVET_TOOLS_PYTHON_NATIVE_STREAMS_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tools/python/native/view.h"

namespace cuvet::python {

using Work = absl::FunctionRef<absl::Status(CUstream)>;

// Calls `work` with a stream, in that stream's context.
absl::Status RunOnStream(const View& dst, const View& src, Work work);

}  // namespace cuvet::python

#endif  // CUVET_TOOLS_PYTHON_NATIVE_STREAMS_H_
