#include "core/state/memory/block_index.h"

namespace cuvet {
namespace {

bool IsIndexed(const Allocation& allocation) {
  return allocation.pitch == 0 && allocation.size <= kBlockBytes - allocation.base % kBlockBytes;
}

}  // namespace

void BlockIndex::Add(const Allocation& allocation) {
  if (!IsIndexed(allocation)) return;
  std::vector<Entry>& entries = blocks_[allocation.base / kBlockBytes];
  const size_t first = allocation.base % kBlockBytes;
  entries.insert(FirstEndingAfter(first, entries),
                 {first, first + allocation.size - 1, allocation.device,
                  static_cast<uint64_t>(allocation.kind)});
}

void BlockIndex::Remove(const Allocation& allocation) {
  const auto block = blocks_.find(allocation.base / kBlockBytes);
  if (block == blocks_.end()) return;
  const size_t first = allocation.base % kBlockBytes;
  const auto entry = FirstEndingAfter(first, block->second);
  if (entry == block->second.end() || entry->first != first) return;
  block->second.erase(entry);
  if (block->second.empty()) blocks_.erase(block);
}

}  // namespace cuvet
