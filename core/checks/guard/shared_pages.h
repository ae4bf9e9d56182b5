#ifndef CUVET_CORE_CHECKS_GUARD_SHARED_PAGES_H_
#define CUVET_CORE_CHECKS_GUARD_SHARED_PAGES_H_

#include <optional>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "core/checks/guard/block.h"

namespace cuvet {

// Shares mapped pages out among small blocks. It keeps accounts only. Not thread-safe.
class SharedPages {
 public:
  // `page` is the whole of a mapping, and touches no other.
  void Add(const Block& page);

  // From the smallest gap that fits. Zero if none does.
  Address Take(size_t bytes);
  // Returns its page, and forgets it, if that is now unused.
  std::optional<Block> Return(AddressRange part);

  // By their start.
  const absl::btree_map<Address, Block>& pages() const { return pages_; }

 private:
  void AddGap(AddressRange gap);
  void RemoveGap(AddressRange gap);

  absl::btree_map<Address, Block> pages_;
  absl::btree_map<Address, size_t> gaps_;
  absl::btree_set<std::pair<size_t, Address>> gaps_by_size_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_SHARED_PAGES_H_
