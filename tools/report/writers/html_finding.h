#ifndef CUVET_TOOLS_REPORT_WRITERS_HTML_FINDING_H_
#define CUVET_TOOLS_REPORT_WRITERS_HTML_FINDING_H_

#include <string>

#include "tools/report/model.h"
#include "tools/report/writers/source_tree.h"

namespace cuvet {

// A card that unfolds. `number` is its place in the report, from 1, and "#finding-NUMBER" links it.
std::string GroupAsHtml(const FindingGroup& group, size_t number, SourceTree& tree);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_HTML_FINDING_H_
