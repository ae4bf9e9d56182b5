#include "tools/report/writers/totals.h"

#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet {

ReportTotals ReportTotals::Of(const MergedLogs& logs) {
  ReportTotals totals{.passed = logs.problems.empty(),
                      .suppressed = logs.sum.suppressed,
                      .problems = logs.problems.size(),
                      .processes = logs.process_count,
                      .calls = logs.sum.calls};
  for (const FindingGroup& group : logs.groups) {
    const Severity severity = group.first.severity;
    ++(severity == Severity::kError     ? totals.errors
       : severity == Severity::kWarning ? totals.warnings
                                        : totals.notes);
    if (group.fails) totals.passed = false;
  }
  return totals;
}

std::string ReportTotals::Counts() const {
  std::string text = absl::StrCat(Counted(errors, "error"), ", ", Counted(warnings, "warning"));
  if (notes != 0) absl::StrAppend(&text, ", ", Counted(notes, "note"));
  if (suppressed != 0) absl::StrAppend(&text, ", ", Grouped(suppressed), " suppressed");
  if (problems != 0) absl::StrAppend(&text, ", ", Counted(problems, "problem"), " with the logs");
  absl::StrAppend(&text, "; ", Counted(calls, "CUDA call"), " checked in ", Grouped(processes),
                  processes == 1 ? " process" : " processes");
  return text;
}

}  // namespace cuvet
