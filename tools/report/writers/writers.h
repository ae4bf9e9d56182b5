// The outputs of `cuvet report`.
#ifndef CUVET_TOOLS_REPORT_WRITERS_WRITERS_H_
#define CUVET_TOOLS_REPORT_WRITERS_WRITERS_H_

#include <iosfwd>
#include <string>
#include <string_view>

#include "core/base/terminal.h"
#include "tools/report/model.h"

namespace cuvet {

struct WriterOptions {
  Painter painter;
  // The project's folder, which paths are given relative to and no source is quoted from outside.
  // Empty for the current one.
  std::string source_root;
  bool is_verbose = false;
};

using Writer = void(const MergedLogs& logs, const WriterOptions& options, std::ostream& out);

struct ReportFormat {
  std::string_view name;
  std::string_view ending;  // Of a file's name.
  Writer* write;
};

Writer WriteText;
Writer WriteJson;
Writer WriteSarif;
Writer WriteJunit;
Writer WriteHtml;

// The first is the default.
inline constexpr ReportFormat kReportFormats[] = {{"text", ".txt", WriteText},
                                                  {"json", ".json", WriteJson},
                                                  {"sarif", ".sarif", WriteSarif},
                                                  {"junit", ".xml", WriteJunit},
                                                  {"html", ".html", WriteHtml}};

// Stands for a rule in the formats that list a problem with the logs among the findings.
inline constexpr char kProblemRule[] = "log-problem";

// One group as in the text format. Each line is Printable.
std::string GroupAsText(const FindingGroup& group, const WriterOptions& options);

inline const char* PassedOrFailed(const MergedLogs& logs) {
  return logs.Passes() ? "passed" : "failed";
}

// "2 errors, 0 warnings; 1,024 CUDA calls checked in 8 processes"
std::string DescribeTotals(const MergedLogs& logs);

// The remarks, the problems and the totals, with which a report in text ends.
void WriteOutcome(const MergedLogs& logs, const Painter& paint, std::ostream& out);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_WRITERS_H_
