#include "core/checks/repair/access_grants.h"

namespace cuvet {

Attempt AccessGrants::Grant(Findings unreachable, const Launch& launch, const Call& call) {
  // A mapping that even its own device cannot access may be a deliberate guard, so it stays closed.
  const auto is_closed = [&](const Finding& finding) {
    const Subject& memory = finding.subjects.front();
    return memory.allocation.kind == MemoryKind::kMapping &&
           (memory.allocation.device < 0 ||
            state_.driver().CanAccessMapping(memory.address, memory.allocation.device) != true);
  };
  if (!unreachable.empty() && is_closed(unreachable.front())) return Remedy::kNone;
  std::erase_if(unreachable, is_closed);

  repair_driver_.Connect();
  const std::lock_guard lock(mutex_);
  for (const Finding& finding : unreachable) {
    absl::Status status = Open(finding.subjects.front(), StreamOf(launch, call), call);
    // A failure for a word that may not be a pointer matters only if that word is being reported.
    if (!status.ok() && (finding.is_fatal || &finding == &unreachable.front())) return status;
  }
  return Remedy::kCleared;
}

absl::Status AccessGrants::Open(const Subject& memory, CUstream stream, const Call& call) {
  const Allocation& allocation = memory.allocation;
  // An earlier argument, or another thread, may already have been granted the access.
  if (state_.CanReach(call.context, allocation, memory.address)) return absl::OkStatus();
  const int device = call.context.device;
  if (allocation.kind == MemoryKind::kPool) return repair_driver_.OpenPool(allocation.pool, device);
  if (allocation.kind == MemoryKind::kMapping) return OpenMappings(allocation, device);

  const absl::StatusOr<RepairDriver::Peer> peer =
      repair_driver_.EnablePeerAccess(memory.address, stream);
  if (!peer.ok()) return peer.status();
  state_.Record(PeerAccess{.peer = peer->context, .enable = true}, call);
  if (!peer->was_enabled) {
    unrequested_.emplace(call.context.id, state_.contexts().Find(peer->context).id);
  }
  return absl::OkStatus();
}

// Opens the mapping and all adjacent ones to `device`, since one buffer may span several.
absl::Status AccessGrants::OpenMappings(const Allocation& mapping, int device) {
  const int owner = mapping.device;
  Allocation first = mapping;
  while (const auto before = MappingAt(first.base - 1, owner)) first = *before;
  for (std::optional<Allocation> next = first; next;) {
    if (state_.driver().CanAccessMapping(next->base, device) != true) {
      if (absl::Status status = repair_driver_.OpenMapping(*next, device); !status.ok())
        return status;
    }
    next = next->end() == mapping.base ? mapping : MappingAt(next->end(), owner);
  }
  return absl::OkStatus();
}

// The mapping at `address`, if it is on device `owner` and that device can access it.
std::optional<Allocation> AccessGrants::MappingAt(Address address, int owner) const {
  const std::optional<Allocation> found = state_.memory().table().Find(address);
  const bool is_open = found && found->kind == MemoryKind::kMapping && found->device == owner &&
                       state_.driver().CanAccessMapping(address, owner) == true;
  return is_open ? found : std::nullopt;
}

Answer AccessGrants::HideOwnGrant(const PeerAccess& access, const Call& call) {
  const std::pair link(call.context.id, state_.contexts().Find(access.peer).id);
  const std::lock_guard lock(mutex_);
  if (!unrequested_.contains(link) || access.flags != 0) return std::nullopt;
  if (!access.enable) return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  unrequested_.erase(link);
  return CUDA_SUCCESS;
}

}  // namespace cuvet
