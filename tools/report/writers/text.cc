
#include <ostream>

#include "absl/strings/str_cat.h"
#include "core/report/finding_text.h"
#include "core/report/record.h"
#include "tools/report/writers/totals.h"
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

void WriteOutcome(const MergedLogs& logs, const Painter& paint, std::ostream& out) {
  for (const std::string& remark : logs.remarks) out << "cuvet: " << Printable(remark) << '\n';
  for (const std::string& problem : logs.problems) {
    out << "cuvet: " << paint(Colour::kRed, "problem") << ": " << Printable(problem) << '\n';
  }
  const ReportTotals totals = ReportTotals::Of(logs);
  out << "cuvet: " << paint(totals.passed ? Colour::kGreen : Colour::kRed, totals.Word()) << ": "
      << totals.Counts() << '\n';
}

}  // namespace cuvet
