#ifndef CUVET_CORE_BASE_READABLE_H_
#define CUVET_CORE_BASE_READABLE_H_

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/processor.h"

namespace cuvet {

// Whether the host can read this address, found without touching it.
inline bool IsReadable(Address address) {
  // The kernel reads the mask before it rejects the invalid first argument. Unlike mincore this
  // sees through PROT_NONE, and unlike process_vm_readv no sandbox forbids it.
  constexpr size_t kMaskBytes = 8;
  const Address word = address & ~(kMaskBytes - 1);
  if (word == 0) return false;
  return syscall(SYS_rt_sigprocmask, ~0, word, nullptr, kMaskBytes) == 0 || errno != EFAULT;
}

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_READABLE_H_
