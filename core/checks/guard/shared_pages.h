#ifndef CUVET_CORE_CHECKS_GUARD_SHARED_PAGES_H_
#define CUVET_CORE_CHECKS_GUARD_SHARED_PAGES_H_

#include <optional>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "core/checks/guard/block.h"

namespace cuvet {

// Sub-allocates small blocks from mapped pages. It makes no driver calls. Not thread-safe.
class SharedPages {
 public:
  // Adds a page to allocate from. It must be a whole mapping, adjacent to no other.
  void Add(const Block& page);

  // Allocates from the smallest gap that fits. Returns zero if none does.
  Address Take(size_t bytes);
  // Frees `part`. If its page is now unused, forgets the page and returns it.
  std::optional<Block> Return(AddressRange part);

  // Keyed by start address.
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
