#ifndef CUVET_TOOLS_REPORT_WRITERS_TEXT_H_
#define CUVET_TOOLS_REPORT_WRITERS_TEXT_H_

#include <string>

#include "core/base/terminal.h"
#include "tools/report/model.h"

namespace cuvet {

// Whole lines, each of them Printable.
std::string GroupAsText(const FindingGroup& group, const Painter& paint = {});

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_TEXT_H_
