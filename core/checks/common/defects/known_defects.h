// Kernels of released libraries that go wrong on valid input.
#ifndef CUVET_CORE_CHECKS_COMMON_DEFECTS_KNOWN_DEFECTS_H_
#define CUVET_CORE_CHECKS_COMMON_DEFECTS_KNOWN_DEFECTS_H_

#include <optional>

#include "core/kernels/request.h"
#include "core/report/finding.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

// Describes one such defect: how to recognise it, report it and compute the right result instead.
struct KnownDefect {
  // Whether the kernel has the defect, by its name and parameter types. Called once per kernel.
  bool (*is_in)(const Kernel& kernel);
  // The finding, if this launch sets the defect off. Its message follows "launches KERNEL with".
  std::optional<Finding> (*check)(const Launch& launch, const Kernel& kernel);
  // What the launch was meant to compute, if that is certain. The arrays are packed in C order.
  std::optional<kernels::ReduceRequest> (*intent)(const Launch& launch, const Kernel& kernel);
};

// Each is defined in a file of its own.
extern const KnownDefect kCupyRowReduction;

const KnownDefect* LookUpDefect(const Kernel& kernel);

// Returns the kernel's known defect. Nearly all have none, and finding that costs one comparison.
inline const KnownDefect* DefectIn(const Kernel& kernel) {
  const bool is_sound = kernel.defect.load(std::memory_order_relaxed) == Kernel::kNoDefect;
  return is_sound ? nullptr : LookUpDefect(kernel);
}

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_DEFECTS_KNOWN_DEFECTS_H_
