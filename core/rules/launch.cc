#include "core/rules/launch.h"

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/defects/known_defects.h"

namespace cuvet {
namespace {

// A defect that is set off is an error, which outweighs a warning about an argument.
[[gnu::noinline]] void PreferDefect(const KnownDefect& defect, const Launch& launch,
                                    const Call& call, Verdict& verdict) {
  if (call.failed()) return;
  if (Verdict error = defect.check(launch, *call.kernel)) verdict = std::move(error);
}

}  // namespace

std::string ShortName(const Kernel& kernel) {
  constexpr size_t kLongestName = 80;
  if (kernel.name.empty()) return "a kernel";
  if (kernel.name.size() <= kLongestName) return kernel.name;
  const size_t arguments = kernel.name.find('<');
  return absl::StrCat(kernel.name.substr(0, std::min(arguments, kLongestName)),
                      arguments <= kLongestName ? "<...>" : "...");
}

void NameKernel(Finding& finding, const Kernel& kernel) {
  finding.message = absl::StrCat("launches ", ShortName(kernel), " with ", finding.message);
  finding.kernel = kernel.name;
}

[[gnu::hot]] Verdict Check(const Launch& launch, const Call& call, const State& state) {
  const Kernel& kernel = *call.kernel;
  Verdict verdict = call.failed() ? CheckLimits(launch, kernel, call, state)
                                  : CheckArguments(launch, kernel, call, state);
  if (const KnownDefect* defect = DefectIn(kernel)) [[unlikely]] {
    PreferDefect(*defect, launch, call, verdict);
  }
  if (verdict) [[unlikely]] {
    NameKernel(*verdict, kernel);
  }
  return verdict;
}

}  // namespace cuvet
