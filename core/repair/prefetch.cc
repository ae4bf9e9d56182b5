// Finds the prefetches that are to be skipped.
#include "core/repair/repairer.h"

namespace cuvet {
namespace {

// Other advice works on any device, so only CUDA's refusal could show it to be unsupported.
bool NeedsConcurrentAccess(const Prefetch& prefetch) {
  if (!prefetch.location) return false;
  if (!prefetch.advice) return true;
  return prefetch.location->type == CU_MEM_LOCATION_TYPE_DEVICE &&
         (prefetch.advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION ||
          prefetch.advice == CU_MEM_ADVISE_SET_ACCESSED_BY ||
          prefetch.advice == CU_MEM_ADVISE_UNSET_ACCESSED_BY);
}

}  // namespace

Verdict Repairer::Foresee(const Prefetch& prefetch, const Call& call) const {
  if (prefetch.bytes == 0 || !NeedsConcurrentAccess(prefetch)) return std::nullopt;
  // Support is judged last, so its finding means that nothing else is wrong.
  Verdict verdict = Check(prefetch, AsIfRefused(call), state_);
  return verdict && verdict->rule == Rule::kPrefetchUnsupported ? verdict : std::nullopt;
}

}  // namespace cuvet
