#ifndef CUVET_CORE_STACK_PYTHON_MERGE_H_
#define CUVET_CORE_STACK_PYTHON_MERGE_H_

#include "core/stack/call_site.h"
#include "core/stack/trace.h"

namespace cuvet {

// Puts the trace's Python frames in place of the interpreter's native ones, names the thread if
// there are none, and marks the frames of frameworks. Does nothing outside a Python process.
void MergePython(const Trace& trace, CallSite& site);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_PYTHON_MERGE_H_
