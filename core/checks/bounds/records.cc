#include "core/checks/bounds/records.h"

#include <sys/mman.h>

namespace cuvet {
namespace {

constexpr size_t kRecordsInChunk = 1 << 14;
constexpr size_t kChunkBytes = kRecordsInChunk * sizeof(ptx::Record);

}  // namespace

RecordPool::Pages::~Pages() {
  for (void* chunk : chunks) munmap(chunk, kChunkBytes);
}

bool RecordPool::Grow(Pages& pages) {
  void* chunk =
      mmap(nullptr, kChunkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (chunk == MAP_FAILED) return false;
  const std::optional<Address> on_device = driver_.Pin(chunk, kChunkBytes);
  if (!on_device) {
    munmap(chunk, kChunkBytes);
    return false;
  }
  pages.chunks.push_back(chunk);
  std::vector<RecordSlot>& slots = pages.slots.emplace_back(kRecordsInChunk);
  for (size_t i = 0; i < kRecordsInChunk; ++i) {
    slots[i] = {static_cast<ptx::Record*>(chunk) + i, *on_device + i * sizeof(ptx::Record)};
    pages.free.push_back(&slots[i]);
  }
  return true;
}

std::shared_ptr<const RecordSlot> RecordPool::Take(ContextId context) {
  std::shared_ptr<Pages> pages;
  {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Pages>& known = pages_[context];
    if (known == nullptr) known = std::make_shared<Pages>();
    pages = known;
  }
  std::unique_lock lock(pages->mutex);
  if (pages->free.empty() && !Grow(*pages)) return nullptr;
  const RecordSlot* slot = pages->free.back();
  pages->free.pop_back();
  lock.unlock();
  slot->record->who = 0;
  slot->record->offset = 0;
  return {slot, [pages](const RecordSlot* used) {
            const std::lock_guard lock(pages->mutex);
            pages->free.push_back(used);
          }};
}

void RecordPool::RemoveContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  pages_.erase(context);
}

}  // namespace cuvet
