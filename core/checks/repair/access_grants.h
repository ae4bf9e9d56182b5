#ifndef CUVET_CORE_CHECKS_REPAIR_ACCESS_GRANTS_H_
#define CUVET_CORE_CHECKS_REPAIR_ACCESS_GRANTS_H_

#include <mutex>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/checks/repair/actions.h"
#include "core/checks/repair/remedy.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Lets kernels reach other devices' memory, and hides from the program that this was done.
class AccessGrants {
 public:
  AccessGrants(Actions& actions, State& state) : actions_(actions), state_(state) {}

  // For every argument of the launch that needs it.
  Attempt Grant(Findings unreachable, const Launch& launch, const Call& call);

  // The answer that the program's call would have had, if a grant has changed the driver's.
  Answer HideOwnGrant(const PeerAccess& access, const Call& call);

 private:
  absl::Status Open(const Subject& memory, CUstream stream, const Call& call);
  absl::Status OpenMappings(const Allocation& mapping, int device);
  std::optional<Allocation> MappingAt(Address address, int owner) const;

  Actions& actions_;
  State& state_;
  std::mutex mutex_;
  // The peer access that the program has not yet asked for, from one context to another.
  absl::flat_hash_set<std::pair<ContextId, ContextId>> unrequested_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_ACCESS_GRANTS_H_
