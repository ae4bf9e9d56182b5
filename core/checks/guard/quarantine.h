#ifndef CUVET_CORE_CHECKS_GUARD_QUARANTINE_H_
#define CUVET_CORE_CHECKS_GUARD_QUARANTINE_H_

#include <deque>
#include <map>
#include <mutex>

#include "core/checks/guard/block.h"

namespace cuvet {

// Reserves address ranges, and keeps freed ones unmapped for a long time so that stale uses fault.
class Quarantine {
 public:
  static constexpr size_t kMostRanges = 4096;
  static constexpr size_t kMostBytes = size_t{256} << 30;
  // Ranges are cut from large arenas: with thousands of reservations, each takes the driver 200 us.
  static constexpr size_t kArenaBytes = size_t{1} << 30;

  explicit Quarantine(GuardDriver& driver) : driver_(driver) {}

  // Returns the start of a new range, or zero if there is no address space left.
  Address Reserve(size_t bytes, size_t alignment);
  void Add(AddressRange range);
  // Whether the address is in any arena, handed out or not.
  bool Has(Address address) const;

 private:
  struct Arena {
    size_t size = 0;
    size_t returned = 0;
  };

  AddressRange ReserveArena(size_t bytes, size_t alignment);
  // Returns `part` to its arena, and the arena to the driver once all of it has come back.
  void Return(AddressRange part);
  void Trim(size_t most_bytes);

  GuardDriver& driver_;
  mutable std::mutex mutex_;
  std::map<Address, Arena> arenas_;
  AddressRange uncut_;               // The unused rest of the newest arena.
  std::deque<AddressRange> ranges_;  // The freed ranges in quarantine, oldest first.
  size_t bytes_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_QUARANTINE_H_
