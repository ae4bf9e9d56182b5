#include "core/checks/bounds/tally.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"

namespace cuvet {

void Tally::Add(const BoundsCounts& counts) {
  const std::lock_guard lock(mutex_);
  counts_ += counts;
}

void Tally::AddUnchecked(const Kernel& kernel, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  kernels_by_reason_[reason].insert(ShortName(kernel));
}

void Tally::WriteTo(Summary& summary) {
  constexpr size_t kMostNames = 4;
  const std::lock_guard lock(mutex_);
  summary.bounds = counts_;
  for (const auto& [reason, kernels] : kernels_by_reason_) {
    const size_t named = std::min(kernels.size(), kMostNames);
    std::string names = absl::StrJoin(kernels.begin(),
                                      std::next(kernels.begin(), static_cast<int>(named)), " and ");
    if (named < kernels.size())
      absl::StrAppend(&names, " and ", Counted(kernels.size() - named, "more kernel"));
    summary.unavailable.insert(
        absl::StrCat("accesses in ", names, named > 1 ? ", each because " : ", because ", reason));
  }
}

}  // namespace cuvet
