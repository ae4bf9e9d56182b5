#include "core/checks/common/defects/known_defects.h"
#include "core/checks/common/launch_details.h"
#include "core/checks/rules/rules.h"

namespace cuvet {

[[gnu::hot]] void Check(const Launch& launch, const Call& call, const State& state, Findings& all) {
  const size_t first = all.size();
  if (call.failed()) [[unlikely]] {
    CheckLimits(launch, call, state, all);
  } else {
    if (const KnownDefect* defect = DefectIn(*call.kernel)) [[unlikely]] {
      Append(defect->check(launch, *call.kernel), all);
    }
    CheckArguments(launch, call, state, all);
    if (state.checks_bounds()) [[unlikely]] {
      Append(CheckTensorArguments(launch, call, state), all);
    }
  }
  for (size_t i = first; i < all.size(); ++i) [[unlikely]] {
    NameKernel(all[i], *call.kernel);
  }
}

}  // namespace cuvet
