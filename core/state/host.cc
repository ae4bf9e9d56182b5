#include "core/state/host.h"

#include "core/base/host_memory.h"

namespace cuvet {

bool ThisProcess::IsReadable(Address address) { return cuvet::IsReadable(address); }

bool ThisProcess::IsOnThisStack(Address address) { return ThisThreadsStack().Contains(address); }

std::optional<Variable> ThisProcess::VariableAt(Address address) {
  return symbolizer_.VariableAt(address);
}

CallSite ThisProcess::SiteOf(const Trace& trace, std::string_view kernel) {
  CallSite site = MakeCallSite(trace.api, symbolizer_.Resolve(trace.pcs, trace.objects), kernel);
  MergePython(trace, site);
  if (trace.backward != nullptr) {
    while (!site.stack.empty() && IsStartUp(site.stack.back())) site.stack.pop_back();
    std::ranges::move(SiteOf(*trace.backward, {}).stack, std::back_inserter(site.stack));
  }
  return site;
}

}  // namespace cuvet
