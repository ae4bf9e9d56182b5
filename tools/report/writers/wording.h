// The phrases that the formats share. They hold the program's names as they are, unescaped.
#ifndef CUVET_TOOLS_REPORT_WRITERS_WORDING_H_
#define CUVET_TOOLS_REPORT_WRITERS_WORDING_H_

#include <string>
#include <string_view>
#include <vector>

#include "tools/report/model.h"

namespace cuvet {

// Stands for a rule in the formats that list a problem with the logs among the findings.
inline constexpr char kProblemRule[] = "log-problem";

// "8 times in ranks 0–7"
std::string DescribeOccurrences(const FindingGroup& group);

// "the call was repaired", or empty if it was forwarded.
std::string_view DescribeFate(const LoggedFinding& finding);

// One sentence on what a rule finds.
std::string_view DescribeRule(std::string_view rule);

// A titled part of a finding that follows the stack of its call.
struct Section {
  std::string title;  // "dst is the start of 30,720 bytes on device 0, from cudaMalloc"
  CallSite site;      // May have no frames.
  std::vector<std::string> details;
  const LoggedMemory* memory = nullptr;  // The allocation that it introduces.
};

// The fault, the launch, each allocation with its free, and the related calls.
std::vector<Section> SectionsOf(const LoggedFinding& finding);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_WORDING_H_
