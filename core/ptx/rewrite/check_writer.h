#ifndef CUVET_CORE_PTX_REWRITE_CHECK_WRITER_H_
#define CUVET_CORE_PTX_REWRITE_CHECK_WRITER_H_

// Writes the code for a batch of checks, in two steps. A quick test in line passes almost all
// correct accesses, and no bad one. What it does not pass goes to exact tests out of line.

#include <string>

#include "core/ptx/checked_kernel.h"
#include "core/ptx/rewrite/code_writer.h"
#include "core/ptx/rewrite/plan.h"

namespace cuvet::ptx {

// Returns the label that must follow the batch's instruction, if that is skipped when it is bad.
std::string WriteChecks(const Batch& batch, int function, const Plan& plan,
                        const CheckedKernel& kernel, CodeWriter& out);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_CHECK_WRITER_H_
