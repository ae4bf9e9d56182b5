#ifndef CUVET_CORE_STATE_MEMORY_VIRTUAL_RANGES_H_
#define CUVET_CORE_STATE_MEMORY_VIRTUAL_RANGES_H_

#include <cstdint>
#include <mutex>
#include <optional>

#include "absl/container/btree_map.h"
#include "core/base/processor.h"

namespace cuvet {

// Tracks the address ranges that cuMemAddressReserve has set aside, mapped or not.
class VirtualRanges {
 public:
  // `is_extension` says that the program chose the start, which is how it grows a range.
  void Add(Address start, size_t bytes, bool is_extension);
  // Zero if no range starts there.
  uint64_t IdOf(Address start) const;
  // Does nothing if another thread has since reserved `start` again, under a new id.
  void Remove(Address start, uint64_t id);

  bool Has(Address address) const { return StartOfRangeAt(address).has_value(); }
  // Where the range that has the address starts, or the range of which that is an extension.
  std::optional<Address> StartOfRangeAt(Address address) const;
  // Where the range that starts here ends, with its extensions.
  std::optional<Address> EndOfRangeFrom(Address start) const;

 private:
  struct Range {
    Address end = 0;
    uint64_t id = 0;
    bool is_extension = false;
  };

  mutable std::mutex mutex_;
  absl::btree_map<Address, Range> ranges_;  // By start.
  uint64_t last_id_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_VIRTUAL_RANGES_H_
