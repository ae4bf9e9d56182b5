#include "core/checks/guard/shared_pages.h"

namespace cuvet {

void SharedPages::AddGap(AddressRange gap) {
  gaps_[gap.start] = gap.size;
  gaps_by_size_.emplace(gap.size, gap.start);
}

void SharedPages::RemoveGap(AddressRange gap) {
  gaps_.erase(gap.start);
  gaps_by_size_.erase({gap.size, gap.start});
}

void SharedPages::Add(const Block& page) {
  pages_[page.backing.start] = page;
  AddGap(page.backing);
}

Address SharedPages::Take(size_t bytes) {
  const auto fitting = gaps_by_size_.lower_bound({bytes, 0});
  if (fitting == gaps_by_size_.end()) return 0;
  const auto [size, start] = *fitting;
  RemoveGap({start, size});
  if (size > bytes) AddGap({start + bytes, size - bytes});
  return start;
}

std::optional<Block> SharedPages::Return(AddressRange part) {
  AddressRange gap = part;
  if (const auto after = gaps_.find(part.end()); after != gaps_.end()) {
    gap.size += after->second;
    RemoveGap({after->first, after->second});
  }
  if (const auto next = gaps_.lower_bound(part.start); next != gaps_.begin()) {
    const AddressRange before = {std::prev(next)->first, std::prev(next)->second};
    if (before.end() == part.start) {
      gap = {before.start, before.size + gap.size};
      RemoveGap(before);
    }
  }
  const auto page = pages_.find(gap.start);
  if (page != pages_.end() && page->second.backing.size == gap.size) {
    return pages_.extract(page).mapped();
  }
  AddGap(gap);
  return std::nullopt;
}

}  // namespace cuvet
