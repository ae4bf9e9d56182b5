// Kernels of released libraries that go wrong on valid input.
#ifndef CUVET_CORE_CHECKS_COMMON_DEFECTS_KNOWN_DEFECTS_H_
#define CUVET_CORE_CHECKS_COMMON_DEFECTS_KNOWN_DEFECTS_H_

#include <optional>

#include "core/kernels/request.h"
#include "core/report/finding.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

struct KnownDefect {
  // Judges the name and the parameters, never a launch. Asked once for each kernel.
  bool (*is_in)(const Kernel& kernel);
  // The finding, if this launch sets the defect off. Its message follows "launches KERNEL with".
  std::optional<Finding> (*check)(const Launch& launch, const Kernel& kernel);
  // What such a launch was meant to compute, if that is certain. Its arrays are packed in C order.
  std::optional<kernels::ReduceRequest> (*intent)(const Launch& launch, const Kernel& kernel);
};

const KnownDefect* LookUpDefect(const Kernel& kernel);

// Null for nearly every kernel, at the cost of one comparison.
inline const KnownDefect* DefectIn(const Kernel& kernel) {
  const bool is_sound = kernel.defect.load(std::memory_order_relaxed) == Kernel::kNoDefect;
  return is_sound ? nullptr : LookUpDefect(kernel);
}

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_DEFECTS_KNOWN_DEFECTS_H_
