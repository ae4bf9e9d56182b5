// The outputs of `cuvet report`.
#ifndef CUVET_TOOLS_REPORT_WRITERS_WRITERS_H_
#define CUVET_TOOLS_REPORT_WRITERS_WRITERS_H_

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "core/base/terminal.h"
#include "tools/report/model.h"

namespace cuvet {

struct WriterOptions {
  Painter painter;
  // The project's folder, which paths are given relative to. Empty for the current one.
  std::string source_root;
};

using Writer = void(const MergedLogs& logs, const WriterOptions& options, std::ostream& out);

struct ReportFormat {
  std::string_view name;
  Writer* write;
};

// The first is the default.
std::span<const ReportFormat> ReportFormats();

// Null if there is none of that name.
const ReportFormat* FindReportFormat(std::string_view name);

Writer WriteText;

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_WRITERS_H_
