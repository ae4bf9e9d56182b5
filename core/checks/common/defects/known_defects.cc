#include "core/checks/common/defects/known_defects.h"

#include <algorithm>

namespace cuvet {
namespace {

constexpr const KnownDefect* kKnownDefects[] = {
    &kCupyRowReduction,
};

}  // namespace

const KnownDefect* LookUpDefect(const Kernel& kernel) {
  int index = kernel.defect.load(std::memory_order_relaxed);
  if (index == Kernel::kNotLookedUp) {
    const auto* found = std::ranges::find_if(
        kKnownDefects, [&](const KnownDefect* defect) { return defect->is_in(kernel); });
    index = found != std::end(kKnownDefects) ? static_cast<int>(found - kKnownDefects)
                                             : Kernel::kNoDefect;
    kernel.defect.store(index, std::memory_order_relaxed);
  }
  return index != Kernel::kNoDefect ? kKnownDefects[index] : nullptr;
}

}  // namespace cuvet
