#include "core/state/host.h"

#include "core/base/host_memory.h"

namespace cuvet {

bool ThisProcess::IsReadable(Address address) { return cuvet::IsReadable(address); }

bool ThisProcess::IsOnThisStack(Address address) { return ThisThreadsStack().Contains(address); }

std::optional<Variable> ThisProcess::VariableAt(Address address) {
  return symbolizer_.VariableAt(address);
}

CallSite ThisProcess::SiteOf(const Trace& trace, std::string_view kernel) {
  return MakeCallSite(trace.api, symbolizer_.Resolve(trace.pcs), kernel);
}

}  // namespace cuvet
