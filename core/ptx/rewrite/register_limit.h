#ifndef CUVET_CORE_PTX_REWRITE_REGISTER_LIMIT_H_
#define CUVET_CORE_PTX_REWRITE_REGISTER_LIMIT_H_

#include <vector>

#include "core/ptx/rewriter.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

// The values to try for the copy's .maxnreg, lowest first. A lower one keeps more of the original's
// occupancy, but may make the copy spill. Zero stands for no limit of its own.
std::vector<int> RegisterLimits(const Program& program, const RewriteOptions& options);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_REGISTER_LIMIT_H_
