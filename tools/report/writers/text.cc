
#include "core/base/text.h"

#include <ostream>

#include "absl/strings/str_cat.h"
#include "core/report/finding_text.h"
#include "core/report/record.h"
#include "tools/report/writers/writers.h"

namespace cuvet {

std::string GroupAsText(const FindingGroup& group, const WriterOptions& options) {
  const LoggedFinding& finding = group.first;
  std::string out = FindingAsText(finding, options.is_verbose, options.painter);
  std::string seen = absl::StrCat("seen ", group.occurrences);
  if (!finding.time.empty()) {
    absl::StrAppend(&seen, group.count == 1 ? ", at " : ", first at ", finding.time);
  }
  absl::StrAppend(&out, "  ", options.painter(Colour::kCyan, Printable(seen)), "\n");
  return out;
}

void WriteText(const MergedLogs& logs, const WriterOptions& options, std::ostream& out) {
  for (const FindingGroup& group : logs.groups) out << GroupAsText(group, options) << '\n';
  WriteOutcome(logs, options.painter, out);
}

std::string DescribeTotals(const MergedLogs& logs) {
  std::string text = absl::StrCat(Counted(logs.CountGroups(Severity::kError), "error"), ", ",
                                  Counted(logs.CountGroups(Severity::kWarning), "warning"));
  if (const uint64_t notes = logs.CountGroups(Severity::kNote))
    absl::StrAppend(&text, ", ", Counted(notes, "note"));
  if (logs.sum.suppressed != 0)
    absl::StrAppend(&text, ", ", Grouped(logs.sum.suppressed), " suppressed");
  if (!logs.problems.empty())
    absl::StrAppend(&text, ", ", Counted(logs.problems.size(), "problem"), " with the logs");
  return absl::StrCat(text, "; ", Counted(logs.sum.calls, "CUDA call"), " checked in ",
                      Grouped(logs.process_count),
                      logs.process_count == 1 ? " process" : " processes");
}

void WriteOutcome(const MergedLogs& logs, const Painter& paint, std::ostream& out) {
  for (const std::string& remark : logs.remarks) out << "cuvet: " << Printable(remark) << '\n';
  for (const std::string& problem : logs.problems) {
    out << "cuvet: " << paint(Colour::kRed, "problem") << ": " << Printable(problem) << '\n';
  }
  out << "cuvet: " << paint(logs.Passes() ? Colour::kGreen : Colour::kRed, PassedOrFailed(logs))
      << ": " << DescribeTotals(logs) << '\n';
}

}  // namespace cuvet
