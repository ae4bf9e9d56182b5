#ifndef CUVET_CORE_CHECKS_GUARD_QUARANTINE_H_
#define CUVET_CORE_CHECKS_GUARD_QUARANTINE_H_

#include <deque>
#include <map>
#include <mutex>

#include "core/checks/guard/block.h"

namespace cuvet {

// Hands out address space, and keeps what comes back unmapped and unused for as long as it can.
class Quarantine {
 public:
  static constexpr size_t kMostRanges = 4096;
  static constexpr size_t kMostBytes = size_t{256} << 30;
  // The driver takes 200 us for a reservation once it has thousands, so ranges are cut from these.
  static constexpr size_t kArenaBytes = size_t{1} << 30;

  explicit Quarantine(GuardDriver& driver) : driver_(driver) {}

  // Zero if there is none.
  Address Reserve(size_t bytes, size_t alignment);
  void Add(AddressRange range);
  // Whether the address is in space that is held here, handed out or not.
  bool Has(Address address) const;

 private:
  struct Arena {
    size_t size = 0;
    size_t returned = 0;
  };

  AddressRange ReserveArena(size_t bytes, size_t alignment);
  // Gives back bytes of the arena that has `part`, and the arena itself with the last of them.
  void Return(AddressRange part);
  void Trim(size_t most_bytes);

  GuardDriver& driver_;
  mutable std::mutex mutex_;
  std::map<Address, Arena> arenas_;
  AddressRange uncut_;               // Of the newest arena.
  std::deque<AddressRange> ranges_;  // Oldest first.
  size_t bytes_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_QUARANTINE_H_
