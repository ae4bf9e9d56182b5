#include "tools/report/writers/writers.h"

#include <algorithm>

namespace cuvet {

std::span<const ReportFormat> ReportFormats() {
  static constexpr ReportFormat kFormats[] = {{"text", WriteText}};
  return kFormats;
}

const ReportFormat* FindReportFormat(std::string_view name) {
  const std::span<const ReportFormat> formats = ReportFormats();
  const auto format = std::ranges::find(formats, name, &ReportFormat::name);
  return format != formats.end() ? &*format : nullptr;
}

}  // namespace cuvet
