#ifndef CUVET_CORE_BASE_HOST_MEMORY_H_
#define CUVET_CORE_BASE_HOST_MEMORY_H_

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/base/processor.h"

namespace cuvet {

// Whether the host can read this address, found without touching it. Preserves errno.
inline bool IsReadable(Address address) {
  // Linux reads the signal mask before it rejects the invalid first argument. Unlike mincore this
  // detects PROT_NONE, and unlike process_vm_readv no sandbox forbids it.
  constexpr size_t kMaskBytes = 8;
  const Address word = address & ~(kMaskBytes - 1);
  if (word == 0) return false;
  const int saved_errno = errno;
  if (syscall(SYS_rt_sigprocmask, ~0, word, nullptr, kMaskBytes) == 0) return true;
  return std::exchange(errno, saved_errno) != EFAULT;
}

// Whether the host can write to this address. Linux tests it by atomically adding zero to the word.
inline bool IsWritable(Address address) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, address & ~Address{3},
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0 ||
         errno != EFAULT;
}

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_HOST_MEMORY_H_
