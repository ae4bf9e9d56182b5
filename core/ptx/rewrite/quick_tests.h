#ifndef CUVET_CORE_PTX_REWRITE_QUICK_TESTS_H_
#define CUVET_CORE_PTX_REWRITE_QUICK_TESTS_H_

// The part of a check that always runs. It passes almost all correct accesses, and no bad one.

#include <string>

#include "core/ptx/rewrite/code_writer.h"
#include "core/ptx/rewrite/plan.h"

namespace cuvet::ptx {

// Returns a predicate that is true if an access of the batch may be bad.
std::string WriteQuickTests(const Batch& batch, int function, const Plan& plan, CodeWriter& out);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_QUICK_TESTS_H_
