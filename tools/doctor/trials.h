// The small CUDA programs of `cuvet doctor`, which it runs in processes of their own.
#ifndef CUVET_TOOLS_DOCTOR_TRIALS_H_
#define CUVET_TOOLS_DOCTOR_TRIALS_H_

#include <span>
#include <string_view>

#include "core/options/rule.h"

namespace cuvet {

class TrialDriver;

// A planted mistake that only a working feature reports.
struct Trial {
  std::string_view name;
  std::string_view mistake;
  std::string_view options;
  Rule rule;
  void (*plant)(TrialDriver& cuda);
  bool must_be_repaired = false;
  bool faults = false;
};

// The first shows that calls are intercepted at all.
std::span<const Trial> Trials();

// Prints "TOPIC\tTEXT" lines about the driver, the devices and CUPTI.
inline constexpr char kSurvey[] = "survey";

// Runs a trial or the survey in this process. Returns false, and prints why, if CUDA would not.
bool RunTrial(std::string_view name);

}  // namespace cuvet

#endif  // CUVET_TOOLS_DOCTOR_TRIALS_H_
