#include "core/rules/launch.h"

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet {

std::string ShortName(const Kernel& kernel) {
  constexpr size_t kLongestName = 80;
  if (kernel.name.empty()) return "a kernel";
  if (kernel.name.size() <= kLongestName) return kernel.name;
  const size_t arguments = kernel.name.find('<');
  return absl::StrCat(kernel.name.substr(0, std::min(arguments, kLongestName)),
                      arguments <= kLongestName ? "<...>" : "...");
}

[[gnu::hot]] Verdict Check(const Launch& launch, const Call& call, const State& state) {
  const Kernel& kernel = *call.kernel;
  Verdict verdict = call.failed() ? CheckLimits(launch, kernel, call, state)
                                  : CheckArguments(launch, kernel, call, state);
  if (verdict) [[unlikely]] {
    verdict->message = absl::StrCat("launches ", ShortName(kernel), " with ", verdict->message);
    verdict->kernel = kernel.name;
  }
  return verdict;
}

}  // namespace cuvet
