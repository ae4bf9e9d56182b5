// The records that go into a log, and their formatting as text and as JSON.
#ifndef CUVET_CORE_REPORT_RECORD_H_
#define CUVET_CORE_REPORT_RECORD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "core/base/terminal.h"
#include "core/options/options.h"
#include "core/report/logged_finding.h"
#include "core/report/rank.h"
#include "core/stack/call_site.h"

namespace cuvet {

class JsonWriter;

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

// How many kernels bounds=1 has checked. Each kernel of a graph counts at each replay.
struct BoundsCounts {
  BoundsCounts& operator+=(const BoundsCounts& more) {
    launches += more.launches;
    checked += more.checked;
    in_part += more.in_part;
    global_accesses += more.global_accesses;
    global_accesses_checked += more.global_accesses_checked;
    return *this;
  }

  uint64_t launches = 0;
  uint64_t checked = 0;
  uint64_t in_part = 0;  // Those of `checked` that had global accesses whose bounds are not known.
  // Instructions, in the kernels that were rewritten. Each kernel counts once.
  uint64_t global_accesses = 0;
  uint64_t global_accesses_checked = 0;
};

// The totals that are logged when the process exits.
struct Summary {
  uint64_t calls = 0;
  uint64_t errors = 0;
  uint64_t warnings = 0;
  uint64_t notes = 0;
  uint64_t repaired = 0;  // Included in the three counts above.
  // Included too; left out because of the print limit. A log may lack it.
  std::optional<uint64_t> not_printed = 0;
  uint64_t suppressed = 0;          // Not included in the counts above.
  uint64_t failed_after_fault = 0;  // Calls that returned the error of a fault already reported.
  std::map<std::string_view, uint64_t> by_rule;
  std::set<std::string> unavailable;
  std::set<std::string> suppressions_used;
  std::optional<GuardCounts> guard;
  std::optional<BoundsCounts> bounds;
  // How launches were followed: "the driver's progress counters". Empty if none were.
  std::string attribution;
  bool has_failed = false;  // Whether the program exits with a status other than 0. Not logged.
  bool uses_marks = false;  // Marks written by each stream, or else the driver's counters.
};

using Record = std::variant<LoggedFinding, Start, Notice, Summary>;

// The process and thread that write a record, and the time at which they do.
struct Origin {
  int pid = 0;
  std::string time;  // RFC 3339, in UTC.
  std::string host;
  int thread_id = 0;
  std::string thread_name;
  std::optional<Rank> rank;
};

// Format a record. Both results end with a newline.
std::string ToText(const Record& record, const Origin& origin = {}, const Options& options = {},
                   const Painter& paint = {});
std::string ToJson(const Record& record, const Origin& origin);

// Adds the finding's members to the current object.
void AddFinding(JsonWriter& json, const LoggedFinding& finding);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_RECORD_H_
