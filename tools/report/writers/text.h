#ifndef CUVET_TOOLS_REPORT_WRITERS_TEXT_H_
#define CUVET_TOOLS_REPORT_WRITERS_TEXT_H_

#include <iosfwd>
#include <string>

#include "core/base/terminal.h"
#include "tools/report/model.h"

namespace cuvet {

// Whole lines, each of them Printable.
std::string GroupAsText(const FindingGroup& group, const Painter& paint = {});

// The remarks, the problems and the totals, with which a report in text ends.
void WriteOutcome(const MergedLogs& logs, const Painter& paint, std::ostream& out);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_TEXT_H_
