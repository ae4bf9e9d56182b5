#include "core/stack/python_code_watch.h"

#include "core/base/thread_cache.h"

namespace cuvet {
namespace {

// Addresses hash into shared slots, so a live code object may be mistaken for a destroyed one.
constexpr size_t kDeathSlots = 4096;
constinit std::atomic<uint64_t> last_deaths[kDeathSlots] = {};

void AdvanceTo(std::atomic<uint64_t>& last_death, uint64_t time) {
  uint64_t known = last_death.load();
  while (known < time && !last_death.compare_exchange_weak(known, time)) {
  }
}

}  // namespace

void PythonCodeWatch::Install(Address slot) {
  Destructor found = SlotAt(slot).load();
  if (found == &Destroy) return;
  // An earlier interpreter may have been unloaded, with code objects that never died.
  if (original_.exchange(found) != nullptr) {
    const uint64_t time = ++clock_;
    for (std::atomic<uint64_t>& last_death : last_deaths) AdvanceTo(last_death, time);
  }
  SlotAt(slot).compare_exchange_strong(found, &Destroy);
}

bool PythonCodeWatch::MayHaveBeenFreedSince(Address code, uint64_t time) {
  return last_deaths[SlotOf<kDeathSlots>(code)].load() > time;
}

void PythonCodeWatch::Destroy(void* code) {
  AdvanceTo(last_deaths[SlotOf<kDeathSlots>(reinterpret_cast<Address>(code))], ++clock_);
  original_.load()(code);
}

}  // namespace cuvet
