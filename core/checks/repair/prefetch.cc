// Finds prefetches and advice that the device does not support, which the repair skips.
#include "core/checks/repair/repair_check.h"

namespace cuvet {
namespace {

// Whether the call needs concurrentManagedAccess. The other kinds of advice work on any device.
bool NeedsConcurrentAccess(const Prefetch& prefetch) {
  if (!prefetch.location) return false;
  if (!prefetch.advice) return true;
  return prefetch.location->type == CU_MEM_LOCATION_TYPE_DEVICE && prefetch.UsesLocation();
}

}  // namespace

void RepairCheck::PutRepairableFirst(const Prefetch& prefetch, const Call& call,
                                     Findings& findings) const {
  if (prefetch.bytes == 0 || !NeedsConcurrentAccess(prefetch)) return;
  // Support is judged last, so if its finding is the first, nothing else is wrong.
  Findings if_refused = dry_run_(prefetch, AsIfRefused(call));
  if (!if_refused.empty() && if_refused.front().rule == Rule::kPrefetchUnsupported) {
    findings = std::move(if_refused);
  }
}

}  // namespace cuvet
