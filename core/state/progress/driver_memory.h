// Safe reads of the driver's private memory, at addresses that are only guesses.
#ifndef CUVET_CORE_STATE_PROGRESS_DRIVER_MEMORY_H_
#define CUVET_CORE_STATE_PROGRESS_DRIVER_MEMORY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {

// Reads up to `bytes` from `address`, stopping where memory is unreadable. Linux does the reading
// (process_vm_readv), so a wrong guess cannot crash the process or touch a device's registers.
std::vector<uint64_t> TryReadWords(Address address, size_t bytes);
std::optional<uint64_t> TryReadWord(Address address);

// The ranges of host memory that the driver shares with the GPU. process_vm_readv cannot read them,
// so an address is checked against /proc/self/maps instead.
class SharedMappings {
 public:
  // Takes a snapshot of the current mappings.
  SharedMappings();

  bool HasCounterAt(Address address) const;

 private:
  std::vector<std::pair<Address, Address>> ranges_;
};

// Reads an address that is known to be mapped, and that the driver or the GPU may be writing.
template <typename T>
T ReadMapped(Address address) {
  return __atomic_load_n(reinterpret_cast<const T*>(address), __ATOMIC_ACQUIRE);
}

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_DRIVER_MEMORY_H_
