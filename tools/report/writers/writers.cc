#include "tools/report/writers/writers.h"

namespace cuvet {

std::span<const ReportFormat> ReportFormats() {
  static constexpr ReportFormat kFormats[] = {{"text", ".txt", WriteText},
                                              {"json", ".json", WriteJson},
                                              {"sarif", ".sarif", WriteSarif},
                                              {"junit", ".xml", WriteJunit},
                                              {"html", ".html", WriteHtml}};
  return kFormats;
}

}  // namespace cuvet
