// Decides what a launch may access, and whether an access beyond that may still be correct.
#ifndef CUVET_CORE_CHECKS_BOUNDS_BOUNDED_LAUNCH_H_
#define CUVET_CORE_CHECKS_BOUNDS_BOUNDED_LAUNCH_H_

#include <memory>
#include <vector>

#include "core/checks/bounds/copies.h"
#include "core/state/state.h"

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

// The live tensor that has the address, or else the allocation.
std::optional<Allocation> FindArray(Address address, const AddressSpace& memory);

// Fills in the bounds and arrays of the launch's arguments, as they are now.
void FindBounds(const Launch& launch, const AddressSpace& memory, BoundedLaunch& bounded);

struct Judgement {
  bool is_correct = false;
  std::string_view doubt;  // Why the access may be correct. Empty if it is certainly wrong.
};

// Judges a recorded access at `offset` from the start of the site's root, which has `size` bytes.
Judgement JudgeAccess(const BoundedLaunch& bounded, const ptx::Site& site, int64_t offset,
                      uint64_t size, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_BOUNDED_LAUNCH_H_
