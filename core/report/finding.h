#ifndef CUVET_CORE_REPORT_FINDING_H_
#define CUVET_CORE_REPORT_FINDING_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/operations/span.h"
#include "core/options/rule.h"
#include "core/report/logged_finding.h"
#include "core/stack/symbolizer.h"
#include "core/stack/trace.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// Memory that a finding is about.
struct Subject {
  std::string role;  // Such as "dst".
  Address address = 0;
  Allocation allocation;
  std::optional<Release> release;
  std::optional<Span> access;  // What the call would touch, if that is known.
  bool is_incidental = false;  // See LoggedMemory.
};

// The subject as a log holds it, but without the calls that allocated and freed it.
LoggedMemory ToLogged(const Subject& subject);

// Another call that matters to a finding, shown as "<what> by <API name>" above its stack.
struct RelatedCall {
  std::string what;
  Trace trace;
  std::string kernel;
};

// One problem that a check has found, with everything needed to report it.
struct Finding {
  Rule rule = Rule::kApiError;
  std::string message;  // Printed after the call's name, which the reporter supplies.
  std::string detail;
  std::string hint;
  std::string kernel;
  std::vector<Subject> subjects;
  std::vector<RelatedCall> related;
  Severity severity = Severity::kError;
  // Whether the call is expected to kill the context, although the finding is only a warning.
  bool is_fatal = false;
  // Whether libraries do this on purpose, so that only the user's own calls are to be reported.
  bool spares_libraries = false;
  // The stack of the call to blame, if that is not the current call.
  std::optional<Trace> trace;
  // For a kernel fault: where in device code it happened, and the launch's shape and arguments.
  std::vector<SourceFrame> device_stack;
  std::optional<LoggedLaunch> launch;
  std::vector<MemoryShare> usage;
};

using MaybeFinding = std::optional<Finding>;
// The findings about one call, the most important first.
using Findings = std::vector<Finding>;

// Returns whether there was a finding to add.
inline bool Append(MaybeFinding finding, Findings& findings) {
  if (!finding) return false;
  findings.push_back(*std::move(finding));
  return true;
}

// "device", "pinned"
std::string_view NameOf(MemoryKind kind);

// "memory on device 0", "pinned host memory"
std::string DescribeMemory(const Allocation& allocation);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_FINDING_H_
