// Turns the logs of any number of processes into one list of findings and problems.
#ifndef CUVET_TOOLS_REPORT_MERGER_H_
#define CUVET_TOOLS_REPORT_MERGER_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/line_reader.h"
#include "core/report/suppressions.h"
#include "tools/report/group_table.h"
#include "tools/report/line_parser.h"
#include "tools/report/model.h"
#include "tools/report/process_table.h"

namespace cuvet {

struct SuppressionFile {
  std::string path;
  Suppressions suppressions;
};

struct MergeOptions {
  std::set<std::string, std::less<>> rules;  // Empty for all.
  Severity least_severe = Severity::kNote;
  std::optional<Severity> fail_on = Severity::kError;
  Expectations expected;
  std::vector<SuppressionFile> suppression_files;
};

class Merger {
 public:
  explicit Merger(MergeOptions options) : options_(std::move(options)) {}

  // With `may_be_other_file`, a file that shows no sign of being a log is skipped with a remark.
  void Read(std::string_view name, ByteSource source, bool may_be_other_file = false);
  // Records that part of the input could not be read.
  void AddDamage(std::string sentence);

  MergedLogs Finish() &&;

 private:
  void Take(LogRecord& record, std::string_view log, uint64_t line);
  void TakeSummary(Summary& summary);
  bool IsSuppressed(const LoggedFinding& finding);
  void Remark(std::string sentence);
  void RemarkOnSuppressions();

  MergeOptions options_;
  LineParser parser_;
  ProcessTable processes_;
  GroupTable groups_;
  MergedLogs logs_;
  std::set<std::string> remarks_;
  absl::flat_hash_map<size_t, bool> is_suppressed_;  // By a hash of the fields that can match.
  uint64_t filtered_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_MERGER_H_
