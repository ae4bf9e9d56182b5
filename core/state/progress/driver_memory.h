// Reading the driver's own memory without trusting any guess about it.
#ifndef CUVET_CORE_STATE_PROGRESS_DRIVER_MEMORY_H_
#define CUVET_CORE_STATE_PROGRESS_DRIVER_MEMORY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {

// Up to `bytes` from `address`, ending where the memory stops being readable. The kernel does the
// reading, so a wrong guess cannot crash the process or touch a device's registers.
std::vector<uint64_t> TryReadWords(Address address, size_t bytes);
std::optional<uint64_t> TryReadWord(Address address);

// The host memory that the driver shares with the GPU. The kernel will not read it on a process's
// behalf, so an address in it is checked against the process's mappings instead.
class SharedMappings {
 public:
  // As they are now.
  SharedMappings();

  bool HasCounterAt(Address address) const;

 private:
  std::vector<std::pair<Address, Address>> ranges_;
};

// For an address that is known to be mapped, and that the driver or the GPU may be writing.
template <typename T>
T ReadMapped(Address address) {
  return __atomic_load_n(reinterpret_cast<const T*>(address), __ATOMIC_ACQUIRE);
}

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_DRIVER_MEMORY_H_
