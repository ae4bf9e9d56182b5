#ifndef CUVET_CORE_CHECKS_REPAIR_FALLBACK_KERNELS_H_
#define CUVET_CORE_CHECKS_REPAIR_FALLBACK_KERNELS_H_

#include <atomic>
#include <mutex>
#include <optional>

#include "absl/container/node_hash_map.h"
#include "core/base/thread_cache.h"
#include "core/checks/repair/repair_driver.h"
#include "core/operations/call.h"
#include "core/report/reporter.h"

namespace cuvet {

// Loads and runs the kernels that repairs use. Loading can wait for running kernels, which may be
// waiting for the program, so each context gets one try, before its first work.
class FallbackKernels {
 public:
  FallbackKernels(RepairDriver& driver, Reporter& reporter)
      : repair_driver_(driver), reporter_(reporter) {}

  // Loads the kernels unless a thread has already tried. Returns whether the context has them.
  bool LoadOnce(ContextId context, CUstream stream);

  template <typename Request>
  absl::Status Run(const Request& request, ContextId context, CUstream stream) {
    if (!LoadOnce(context, stream)) return absl::UnavailableError("cuvet's kernels are not loaded");
    return repair_driver_.Run(request, stream);
  }

 private:
  struct Loading {
    std::mutex mutex;
    std::optional<bool> has_succeeded;
  };

  bool LoadOrWait(ContextId context, CUstream stream);

  RepairDriver& repair_driver_;
  Reporter& reporter_;
  ThreadCache<bool, 16> is_loaded_;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;
  absl::node_hash_map<ContextId, Loading> loadings_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_FALLBACK_KERNELS_H_
