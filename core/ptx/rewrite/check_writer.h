#ifndef CUVET_CORE_PTX_REWRITE_CHECK_WRITER_H_
#define CUVET_CORE_PTX_REWRITE_CHECK_WRITER_H_

// Writes the code for a batch of checks. What the quick tests do not pass goes to exact tests out
// of line, and what fails those is recorded.

#include <string>

#include "core/ptx/rewrite/code_writer.h"
#include "core/ptx/rewrite/plan.h"

namespace cuvet::ptx {

// Returns the label that must follow the batch's instruction, if that is skipped when it is bad.
std::string WriteChecks(const Batch& batch, int function, const Plan& plan, CodeWriter& out);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_CHECK_WRITER_H_
