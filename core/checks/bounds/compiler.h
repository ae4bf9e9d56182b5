#ifndef CUVET_CORE_CHECKS_BOUNDS_COMPILER_H_
#define CUVET_CORE_CHECKS_BOUNDS_COMPILER_H_

#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/checks/bounds/bounds_driver.h"
#include "core/ptx/code_cache.h"
#include "core/ptx/ptx_source.h"

namespace cuvet {

// Loads cuvet's PTX into the current context, through the cache on disk.
class PtxCompiler {
 public:
  PtxCompiler(BoundsDriver& driver, Driver& queries) : driver_(driver), queries_(queries) {}

  // Loads the first of these versions of one kernel that needs hardly more than `local_bytes` of
  // local memory, or else the last.
  absl::StatusOr<BoundsDriver::Place> Load(std::span<const std::string> versions,
                                           const ptx::AssemblerOptions& options,
                                           const std::string& kernel, int device,
                                           int local_bytes = 0);

 private:
  const ptx::CodeCache& Cache();

  BoundsDriver& driver_;
  Driver& queries_;
  std::once_flag opening_;
  std::optional<ptx::CodeCache> cache_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_COMPILER_H_
