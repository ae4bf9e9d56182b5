#ifndef CUVET_CORE_CHECKS_REPAIR_ACCESS_GRANTS_H_
#define CUVET_CORE_CHECKS_REPAIR_ACCESS_GRANTS_H_

#include <mutex>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/checks/repair/remedy.h"
#include "core/checks/repair/repair_driver.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Grants kernels access to other devices' memory, and hides those grants from the program.
class AccessGrants {
 public:
  AccessGrants(RepairDriver& driver, State& state) : repair_driver_(driver), state_(state) {}

  // Grants access to the memory in each `unreachable` finding about the launch's arguments.
  Attempt Grant(Findings unreachable, const Launch& launch, const Call& call);

  // Answers the program's own peer access call as the driver would have without cuvet's grant.
  Answer HideOwnGrant(const PeerAccess& access, const Call& call);

 private:
  absl::Status Open(const Subject& memory, CUstream stream, const Call& call);
  absl::Status OpenMappings(const Allocation& mapping, int device);
  std::optional<Allocation> MappingAt(Address address, int owner) const;

  RepairDriver& repair_driver_;
  State& state_;
  std::mutex mutex_;
  // Peer access that cuvet enabled and the program has not asked for, as (from, to) contexts.
  absl::flat_hash_set<std::pair<ContextId, ContextId>> unrequested_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_ACCESS_GRANTS_H_
