#ifndef CUVET_CORE_CHECKS_BOUNDS_BOUNDED_LAUNCH_H_
#define CUVET_CORE_CHECKS_BOUNDS_BOUNDED_LAUNCH_H_

#include <memory>
#include <vector>

#include "core/checks/bounds/copies.h"
#include "core/state/launch/kernel_launch.h"

namespace cuvet {

// A launch or graph node, with the bounds that its pointers had when the program made the call.
struct BoundedLaunch {
  std::shared_ptr<const KernelCopy> copy;
  KernelLaunch launch;
  Ticks time = 0;
  bool is_in_graph = false;
  bool skips_bad_accesses = false;
  bool is_checked_in_part = false;
  // These have an entry for each root. Only an argument's has an array.
  std::vector<ptx::RootBounds> bounds;
  std::vector<std::optional<Allocation>> arrays;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_BOUNDED_LAUNCH_H_
