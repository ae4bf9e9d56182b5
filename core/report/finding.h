#ifndef CUVET_CORE_REPORT_FINDING_H_
#define CUVET_CORE_REPORT_FINDING_H_

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/operations/span.h"
#include "core/options/rule.h"
#include "core/stack/symbolizer.h"
#include "core/stack/trace.h"
#include "core/state/memory/allocation.h"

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
  std::optional<Span> access;  // What the call would touch, if that is known.
};

// Another call that matters, shown as "<what> by <its name>" above its stack.
struct RelatedCall {
  std::string what;
  Trace trace;
  std::string kernel;
};

struct LaunchDetails {
  // A whole argument, or eight bytes of a struct.
  struct Argument {
    unsigned number = 0;  // From 1.
    unsigned offset = 0;
    std::string name;  // "argument 2 (float4*)"
    std::string value;
    std::optional<Subject> memory;
  };

  std::array<unsigned, 3> grid = {};
  std::array<unsigned, 3> block = {};
  size_t shared_bytes = 0;
  std::string stream;  // "the default stream"
  std::vector<Argument> arguments;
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
  // Of a fault: where on the device it was, and what the launch was given.
  std::vector<SourceFrame> device_stack;
  std::optional<LaunchDetails> launch;
};

using MaybeFinding = std::optional<Finding>;
// Of one call, these are in the order in which they deserve to be reported.
using Findings = std::vector<Finding>;

// Returns whether there was a finding to add.
inline bool Append(MaybeFinding finding, Findings& findings) {
  if (finding) findings.push_back(*std::move(finding));
  return finding.has_value();
}

// "device", "pinned"
std::string_view NameOf(MemoryKind kind);

// "memory on device 0", "pinned host memory"
std::string DescribeMemory(const Allocation& allocation);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_FINDING_H_
