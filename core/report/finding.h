#ifndef CUVET_CORE_REPORT_FINDING_H_
#define CUVET_CORE_REPORT_FINDING_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/report/rule.h"
#include "core/stack/trace.h"
#include "core/state/allocation.h"

namespace cuvet {

enum class Severity : uint8_t {
  kError,    // Certainly wrong.
  kWarning,  // Very likely wrong.
  kNote,
};

std::string_view NameOf(Severity severity);

// Memory that a finding is about.
struct Subject {
  std::string role;  // Such as "dst".
  Address address = 0;
  Allocation allocation;
  std::optional<Release> release;
};

// Another call that matters, shown as "<what> by <its name>" above its stack.
struct RelatedCall {
  std::string what;
  Trace trace;
  std::string kernel;
};

struct Finding {
  Rule rule = Rule::kApiError;
  std::string message;  // Follows the call's name, which only the reporter knows for sure.
  std::string detail;
  std::string hint;
  std::string kernel;
  std::vector<Subject> subjects;
  std::vector<RelatedCall> related;
  Severity severity = Severity::kError;
  // Whether the call, though only a warning, is expected to kill the context.
  bool is_fatal = false;
  // Of the call to blame, if that is not the current one.
  std::optional<Trace> trace;
};

using Findings = std::vector<Finding>;

// "device", "pinned"
std::string_view NameOf(MemoryKind kind);

// "memory on device 0", "pinned host memory"
std::string DescribeMemory(const Allocation& allocation);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_FINDING_H_
