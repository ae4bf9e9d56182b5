// What `cuvet report` has gathered from logs, for its writers. Every string is valid UTF-8, but may
// hold any character. What a log leaves out is empty or zero.
#ifndef CUVET_TOOLS_REPORT_MODEL_H_
#define CUVET_TOOLS_REPORT_MODEL_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/report/logged_finding.h"
#include "core/report/record.h"

namespace cuvet {

struct LoggedProcess {
  std::string log;  // The file that it was read from.
  std::string host;
  int64_t pid = 0;
  std::optional<int64_t> rank;
  bool has_summary = false;
  uint64_t calls = 0;
};

// The same finding, from any number of processes.
struct FindingGroup {
  LoggedFinding first;      // The earliest.
  std::string fingerprint;  // The same in every run, whatever the addresses, sizes and lines.
  uint64_t count = 0;       // Of records.
  std::string where;        // "ranks 0–6, 9", or "process 4021 on node3"
  std::vector<int64_t> ranks;
  bool fails = false;       // Whether it fails the gate.
  std::string occurrences;  // "8 times in ranks 0–7"
};

struct MergedLogs {
  bool Passes() const {
    return problems.empty() && std::ranges::none_of(groups, &FindingGroup::fails);
  }
  uint64_t CountGroups(Severity severity) const {
    return std::ranges::count(groups, severity,
                              [](const auto& group) { return group.first.severity; });
  }

  // Errors, then warnings, then notes, each earliest first. Without what is filtered or suppressed.
  std::vector<FindingGroup> groups;
  std::vector<LoggedProcess> processes;  // Of very many, some that ended well are left out.
  uint64_t process_count = 0;
  Summary sum;  // Of all summaries. `suppressed` includes what the report suppressed.
  uint64_t summary_count = 0;
  uint64_t unlisted = 0;    // Records for whose groups there was no room.
  bool is_damaged = false;  // Some of the input could not be read.
  // Whole sentences on why the logs cannot pass as clean: damage, with its file and line, processes
  // without a summary, missing ranks.
  std::vector<std::string> problems;
  // Whole sentences that fail nothing: unused suppressions, notices, checks that were not made.
  std::vector<std::string> remarks;
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_MODEL_H_
