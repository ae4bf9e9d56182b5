#ifndef CUVET_CORE_REPORT_FINDING_TEXT_H_
#define CUVET_CORE_REPORT_FINDING_TEXT_H_

// A finding in words, for a process's log and for each format of `cuvet report`.

#include <string>
#include <vector>

#include "core/base/terminal.h"
#include "core/report/logged_finding.h"

namespace cuvet {

// "the call was repaired", or empty if it was forwarded.
std::string_view DescribeOutcome(const LoggedFinding& finding);

// A titled part of a finding that follows the stack of its call.
struct Section {
  std::string title;  // "dst is the start of 30,720 bytes on device 0, from cudaMalloc"
  CallSite site;      // May have no frames.
  std::vector<std::string> details;
  const LoggedMemory* memory = nullptr;  // The allocation that it introduces.
};

// The fault, the launch, each allocation with its free, and the related calls.
std::vector<Section> SectionsOf(const LoggedFinding& finding);

std::string PaintSeverity(Severity severity, const Painter& paint);

// Each line is Printable. Unless it is verbose, it leaves out what it can to fit 25 lines.
std::string FindingAsText(const LoggedFinding& finding, bool is_verbose, const Painter& paint);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_FINDING_TEXT_H_
