#ifndef CUVET_CORE_PTX_REWRITE_REGISTER_LIMIT_H_
#define CUVET_CORE_PTX_REWRITE_REGISTER_LIMIT_H_

#include "core/ptx/rewriter.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

// The value for the copy's .maxnreg, or zero if it needs none of its own.
int MostRegisters(const Program& program, const RewriteOptions& options);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_REGISTER_LIMIT_H_
