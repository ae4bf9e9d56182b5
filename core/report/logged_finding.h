#ifndef CUVET_CORE_REPORT_LOGGED_FINDING_H_
#define CUVET_CORE_REPORT_LOGGED_FINDING_H_

// A finding as a log holds it, with its stacks turned into source lines. A process writes these and
// `cuvet report` reads them back. What a log leaves out is empty or zero.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/stack/call_site.h"

namespace cuvet {

enum class Severity : uint8_t {
  kError,    // Certainly wrong.
  kWarning,  // Very likely wrong.
  kNote,
};

std::string_view NameOf(Severity severity);

// What became of the call that a finding is about.
enum class CallOutcome : uint8_t { kForwarded, kBlocked, kRepaired };

// Another call that matters to a finding.
struct RelatedSite {
  std::string message;  // "<what> by <API name>"
  CallSite site;
};

struct LoggedMemory {
  // What the call would touch, from `pointer` on.
  struct Access {
    uint64_t bytes = 0;  // From its first byte to its last, with any gaps.
    uint64_t width = 0;  // These three are for an access with rows.
    uint64_t pitch = 0;
    uint64_t rows = 0;
  };

  std::string role;  // Such as "dst".
  std::string kind;
  uint64_t pointer = 0;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t pitch = 0;
  uint64_t row_bytes = 0;  // As asked for, if pitched.
  std::optional<int> device;
  std::optional<Access> access;
  std::optional<CallSite> allocated;  // Absent if only the driver knows of it.
  std::optional<CallSite> freed;
  bool was_freed_with_context = false;
  bool is_tensor = false;
  bool is_rounded = false;  // The tensor may be smaller than `size`.
  bool is_block = false;    // A framework's cache owns it, so `allocated` is not a tensor's stack.
  bool is_incidental = false;  // A launch was given it, but nothing is known to be wrong with it.
};

struct LoggedLaunch {
  // A whole argument, or eight bytes of a struct.
  struct Argument {
    uint64_t number = 0;  // From 1.
    uint64_t offset = 0;
    std::string name;  // "argument 2 (float4*)"
    std::string value;
    std::optional<LoggedMemory> memory;
    bool is_suspect = false;  // The finding is about this argument.
  };

  std::vector<uint64_t> grid;
  std::vector<uint64_t> block;
  uint64_t shared_bytes = 0;
  std::string stream;  // "the default stream"
  std::vector<Argument> arguments;
};

// One part of a device's memory, when that has run out.
struct MemoryShare {
  std::string kind;  // "tensors", "allocations", "cached", "elsewhere" or "free".
  std::string label;
  uint64_t bytes = 0;
};

struct LoggedFinding {
  std::string Message() const { return detail.empty() ? headline : headline + ": " + detail; }

  std::string rule;  // A later release's is kept as it is.
  Severity severity = Severity::kError;
  std::string headline;  // "cudaMemcpy2D writes 1,936 bytes past the end of dst"
  std::string detail;
  std::string hint;
  std::string kernel;
  std::string time;  // Set only when read from a log.
  CallSite site;
  std::vector<SourceFrame> device_stack;
  std::optional<LoggedLaunch> launch;
  std::vector<LoggedMemory> memory;
  std::vector<RelatedSite> related;
  std::vector<MemoryShare> usage;
  CallOutcome outcome = CallOutcome::kForwarded;
};

// Findings with the same key repeat one mistake.
std::string RepeatKey(std::string_view rule, Severity severity, std::string_view kernel,
                      const CallSite& site);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_LOGGED_FINDING_H_
