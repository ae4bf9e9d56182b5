#ifndef CUVET_CORE_STATE_VIRTUAL_RANGES_H_
#define CUVET_CORE_STATE_VIRTUAL_RANGES_H_

#include <cstdint>
#include <mutex>
#include <optional>

#include "absl/container/btree_map.h"
#include "core/base/processor.h"

namespace cuvet {

// The address ranges that cuMemAddressReserve has set aside, whether or not they are mapped.
class VirtualRanges {
 public:
  void Add(Address start, size_t bytes);
  // Zero if no range starts there.
  uint64_t IdOf(Address start) const;
  // Does nothing if another thread has reserved the address anew since it had this id.
  void Remove(Address start, uint64_t id);

  // Where the range that has the address ends. Ranges that touch count as one, since that is how
  // programs grow them.
  std::optional<Address> EndOfRangeAt(Address address) const;

 private:
  struct Range {
    Address end = 0;
    uint64_t id = 0;
  };

  mutable std::mutex mutex_;
  absl::btree_map<Address, Range> ranges_;  // By start.
  uint64_t last_id_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_VIRTUAL_RANGES_H_
