// What `cuvet report` has gathered from logs, for its writers. Every string is valid UTF-8, but may
// hold any character. What a log leaves out is empty or zero.
#ifndef CUVET_TOOLS_REPORT_MODEL_H_
#define CUVET_TOOLS_REPORT_MODEL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/report/finding.h"
#include "core/stack/call_site.h"

namespace cuvet {

struct LoggedMemory {
  // What the call would touch, from `pointer` on.
  struct Access {
    uint64_t bytes = 0;  // From its first byte to its last, with any gaps.
    uint64_t width = 0;  // These three are for an access with rows.
    uint64_t pitch = 0;
    uint64_t rows = 0;
  };

  std::string role;
  std::string kind;
  uint64_t pointer = 0;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t pitch = 0;
  std::optional<int> device;
  std::optional<Access> access;
  std::optional<CallSite> allocated;
  std::optional<CallSite> freed;
};

struct LoggedLaunch {
  struct Argument {
    std::string name;
    std::string value;
    std::optional<LoggedMemory> memory;
  };

  std::vector<uint64_t> grid;
  std::vector<uint64_t> block;
  uint64_t shared_bytes = 0;
  std::string stream;
  std::vector<Argument> arguments;
};

struct LoggedFinding {
  // The two parts of `message`, which a log joins with ": ".
  std::string_view Headline() const {
    return std::string_view(message).substr(0, message.find(": "));
  }
  std::string_view Detail() const {
    const size_t colon = message.find(": ");
    return colon == std::string::npos ? "" : std::string_view(message).substr(colon + 2);
  }

  std::string rule;  // A later release's is kept as it is.
  Severity severity = Severity::kError;
  std::string message;  // Starts with the call's name.
  std::string hint;
  std::string kernel;
  std::string time;
  CallSite site;
  std::vector<SourceFrame> device_stack;
  std::optional<LoggedLaunch> launch;
  std::vector<LoggedMemory> memory;
  std::vector<RelatedSite> related;
  bool blocked = false;
  bool repaired = false;
};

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
  bool fails = false;  // Whether it fails the gate.
};

struct MergedLogs {
  // Errors, then warnings, then notes, each earliest first. Without what is filtered or suppressed.
  std::vector<FindingGroup> groups;
  std::vector<LoggedProcess> processes;  // Of very many, some that ended well are left out.
  uint64_t process_count = 0;
  uint64_t calls = 0;
  uint64_t suppressed = 0;
  std::string attribution;  // How launches were followed, in the last process that made any.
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
