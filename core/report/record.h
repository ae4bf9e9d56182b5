// The records that go into a log, and their formatting as text and as JSON.
#ifndef CUVET_CORE_REPORT_RECORD_H_
#define CUVET_CORE_REPORT_RECORD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/base/terminal.h"
#include "core/report/finding.h"
#include "core/report/origin.h"
#include "core/stack/call_site.h"

namespace cuvet {

// What became of the call that a finding is about.
enum class CallOutcome : uint8_t { kForwarded, kBlocked, kRepaired };

// A finding with every trace turned into source lines.
struct FindingRecord {
  struct Memory {
    Subject subject;
    std::optional<CallSite> allocated;  // Absent if only the driver knows of it.
    std::optional<CallSite> freed;
  };

  Finding finding;
  CallSite site;
  std::vector<Memory> memory;
  std::vector<RelatedSite> related;
  CallOutcome outcome = CallOutcome::kForwarded;
};

// Logged when a process first uses a GPU, so that it shows even if it is killed. JSON only.
struct Start {};

// Something that cuvet says about itself, such as a bad option.
struct Notice {
  std::string message;
};

// How guard=1 has served device allocations.
struct GuardCounts {
  uint64_t fenced = 0;  // Between unmapped pages.
  uint64_t padded = 0;  // With canaries only.
  uint64_t unguarded = 0;
};

// How cuvet tracks launches' progress, to find the launch that caused a fault.
struct AttributionMethod {
  bool uses_marks = false;     // Marks written by each stream, or else the driver's counters.
  std::string_view why_marks;  // A static string. Empty if the user asked for marks.

  // "the driver's progress counters"
  std::string Describe() const;
};

// The totals that are logged when the process exits.
struct Summary {
  uint64_t calls = 0;
  uint64_t errors = 0;
  uint64_t warnings = 0;
  uint64_t notes = 0;
  uint64_t repaired = 0;            // Included in the three counts above.
  uint64_t not_printed = 0;         // Included too; left out because of the print limit.
  uint64_t suppressed = 0;          // Not included in the counts above.
  uint64_t failed_after_fault = 0;  // Calls that returned the error of a fault already reported.
  std::map<std::string_view, uint64_t> by_rule;
  std::set<std::string> unavailable;
  std::set<std::string> suppressions_used;
  std::optional<GuardCounts> guard;
  std::optional<AttributionMethod> attribution;  // Absent without launches, or with attribution=0.
};

using Record = std::variant<FindingRecord, Start, Notice, Summary>;

// Format a record. Both results end with a newline.
std::string ToText(const Record& record, const Origin& origin = {}, const Painter& paint = {});
std::string ToJson(const Record& record, const Origin& origin);

// The first line of a finding as text, with its newline.
std::string TitleLine(Severity severity, std::string_view headline, std::string_view rule,
                      const Painter& paint);

// "cudaMemcpy2D writes 1,936 bytes past the end of dst"
std::string Headline(const FindingRecord& record);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_RECORD_H_
