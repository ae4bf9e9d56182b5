#ifndef CUVET_CORE_PTX_REWRITER_H_
#define CUVET_CORE_PTX_REWRITER_H_

// Makes the bounds-checked copy of a kernel. docs/bounds-rewriter.md describes the design.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/ptx/checked_kernel.h"
#include "core/ptx/ptx_source.h"
#include "core/ptx/syntax/module.h"

namespace cuvet::ptx {

struct RewriteOptions {
  // Otherwise a bad access is recorded and then made, so that results stay the same. A skipped
  // read gives zero.
  bool skips_bad_accesses = false;
  // How many registers a thread of the original has. The copy is limited so that it fits every
  // block that the original fits. Zero for no limit.
  int original_registers = 0;
  // Limits it further, so that as many blocks are resident. A cooperative launch needs this. It is
  // implied for a kernel whose blocks may wait for each other.
  bool keeps_occupancy = false;
  // Of the launch at hand. Accesses that certainly lie below it need no check.
  uint32_t dynamic_shared_bytes = 0;
  // Of the launch at hand, too. An access at a thread's index then often needs no check.
  BlockSize block = kLargestBlock;
};

// `module` was parsed from the text of `source`. An error's message completes the sentence "The
// kernel runs unchanged, because ...".
absl::StatusOr<CheckedKernel> MakeCheckedKernel(const PtxSource& source, const Module& module,
                                                std::string_view kernel,
                                                const RewriteOptions& options);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITER_H_
