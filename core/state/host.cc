#include "core/state/host.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace cuvet {

bool ThisProcess::IsReadable(Address address) {
  // The kernel reads the mask before it rejects the invalid first argument. Unlike mincore this
  // sees through PROT_NONE, and unlike process_vm_readv no sandbox forbids it.
  constexpr size_t kMaskBytes = 8;
  const Address word = address & ~(kMaskBytes - 1);
  if (word == 0) return false;
  return syscall(SYS_rt_sigprocmask, ~0, word, nullptr, kMaskBytes) == 0 || errno != EFAULT;
}

bool ThisProcess::IsOnThisStack(Address address) { return ThisThreadsStack().Contains(address); }

std::optional<Variable> ThisProcess::VariableAt(Address address) {
  return symbolizer_.VariableAt(address);
}

CallSite ThisProcess::SiteOf(const Trace& trace, std::string_view kernel) {
  return MakeCallSite(trace.api, symbolizer_.Resolve(trace.pcs), kernel);
}

}  // namespace cuvet
