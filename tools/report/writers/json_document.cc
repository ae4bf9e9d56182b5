#include "tools/report/writers/json_document.h"

#include <ostream>

#include "absl/strings/str_replace.h"
#include "nlohmann/json.hpp"

namespace cuvet {
namespace {

constexpr int kJsonIndent = 2;

std::string Dump(const ReportJson& value) {
  return value.dump(kJsonIndent, ' ', /*ensure_ascii=*/true, ReportJson::error_handler_t::replace);
}

}  // namespace

void WriteJsonDocument(const ReportJson& document, size_t count,
                       absl::FunctionRef<ReportJson(size_t)> element, std::ostream& out) {
  const std::string frame = Dump(document);
  const size_t gap = frame.rfind("[]") + 1;
  const size_t line = frame.rfind('\n', gap);
  const std::string outer = frame.substr(line, frame.find('"', line) - line);
  const std::string inner = outer + std::string(kJsonIndent, ' ');
  out << frame.substr(0, gap);
  for (size_t i = 0; i < count; ++i) {
    out << inner << absl::StrReplaceAll(Dump(element(i)), {{"\n", inner}})
        << (i + 1 == count ? outer : ",");
  }
  out << frame.substr(gap) << '\n';
}

}  // namespace cuvet
