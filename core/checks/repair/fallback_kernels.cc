#include "core/checks/repair/fallback_kernels.h"

#include "absl/strings/str_cat.h"

namespace cuvet {

bool FallbackKernels::LoadOnce(ContextId context, CUstream stream) {
  if (context == ContextId::kNone) return false;
  // Caching by id is safe: a context that is reset comes back under a new id.
  return is_loaded_.Get(static_cast<Address>(context), [&] { return LoadOrWait(context, stream); });
}

bool FallbackKernels::LoadOrWait(ContextId context, CUstream stream) {
  repair_driver_.Connect();
  std::unique_lock table_lock(mutex_);
  Loading& loading = loadings_[context];
  table_lock.unlock();
  const std::lock_guard lock(loading.mutex);
  if (loading.has_succeeded) return *loading.has_succeeded;
  // Set first, so that a load that throws is not retried while the program's work is running.
  loading.has_succeeded = false;
  const absl::Status status = repair_driver_.LoadKernels(stream);
  loading.has_succeeded = status.ok();
  if (!status.ok() && !has_failed_.exchange(true)) {
    const std::string why = absl::StrCat("cuvet's kernels did not load: ", status.message());
    reporter_.Notify(absl::StrCat("overlapping copies and known defects go unrepaired, as ", why));
    reporter_.MarkUnavailable(
        absl::StrCat("repair of overlapping copies and known defects, since ", why));
  }
  return status.ok();
}

}  // namespace cuvet
