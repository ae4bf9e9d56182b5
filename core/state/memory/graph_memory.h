#ifndef CUVET_CORE_STATE_MEMORY_GRAPH_MEMORY_H_
#define CUVET_CORE_STATE_MEMORY_GRAPH_MEMORY_H_

#include <atomic>
#include <memory>
#include <optional>

#include "absl/container/btree_map.h"
#include "core/base/read_mostly_mutex.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// Tracks the addresses reserved by graphs' allocation nodes. Memory exists there only from a replay
// until a free, and AllocationTable holds it only if it outlives the replay.
class GraphMemory {
 public:
  using Reservation = std::shared_ptr<const Allocation>;

  // The reservation lasts as long as the result. Where graphs reuse addresses, the newest wins.
  Reservation Reserve(const Allocation& allocation);

  // Records the call or node that frees the reservation at `address`. Returns it, or null if none.
  Reservation MarkFreed(Address address, const Release& release);

  // The reservation that contains `address`. Its release is empty if nothing frees it yet.
  std::optional<FreedAllocation> Find(Address address) const { return Find(address, true); }
  // Like Find, but among the latest reservations that have ended.
  std::optional<FreedAllocation> FindOfDestroyedGraph(Address address) const {
    return Find(address, false);
  }

 private:
  static constexpr size_t kEndedHistory = 1024;
  static constexpr size_t kFewestToSweep = 64;

  struct Piece {
    Address first = 0;
    std::weak_ptr<const Allocation> owner;
    Allocation allocation;  // A copy of *owner, which outlives it.
    uint64_t number = 0;
    Release release;
  };

  std::optional<FreedAllocation> Find(Address address, bool is_still_reserved) const;

  ReadMostlyMutex mutex_;
  absl::btree_map<Address, Piece> pieces_;  // Keyed by last byte.
  std::atomic<uint64_t> last_number_ = 0;
  size_t sweep_at_ = kFewestToSweep;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_GRAPH_MEMORY_H_
