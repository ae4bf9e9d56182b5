#ifndef CUVET_TOOLS_REPORT_WRITERS_JSON_DOCUMENT_H_
#define CUVET_TOOLS_REPORT_WRITERS_JSON_DOCUMENT_H_

#include <cstddef>
#include <iosfwd>

#include "absl/functional/function_ref.h"
#include "nlohmann/json_fwd.hpp"

namespace cuvet {

using ReportJson = nlohmann::ordered_json;

// Writes `document`, whose last value must be an empty array, with `count` elements there.
// Only one element is in memory at a time. The output is ASCII, so it cannot steer a terminal.
void WriteJsonDocument(const ReportJson& document, size_t count,
                       absl::FunctionRef<ReportJson(size_t)> element, std::ostream& out);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_JSON_DOCUMENT_H_
