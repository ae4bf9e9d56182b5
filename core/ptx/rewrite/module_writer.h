#ifndef CUVET_CORE_PTX_REWRITE_MODULE_WRITER_H_
#define CUVET_CORE_PTX_REWRITE_MODULE_WRITER_H_

#include "core/ptx/checked_kernel.h"
#include "core/ptx/rewrite/plan.h"
#include "core/ptx/syntax/module.h"

namespace cuvet::ptx {

// Sets the PTX and the added words of `kernel`.
void WriteModule(const Module& module, const Program& program, const Plan& plan,
                 CheckedKernel& kernel);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_MODULE_WRITER_H_
