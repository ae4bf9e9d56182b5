// Finds records in lines that may also hold a launcher's prefix and the program's own output.
#ifndef CUVET_TOOLS_REPORT_LINE_PARSER_H_
#define CUVET_TOOLS_REPORT_LINE_PARSER_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tools/report/log_record.h"

namespace cuvet {

// How each record of a JSON log begins.
inline constexpr std::string_view kRecordOpening = R"({"version":)";
inline constexpr size_t kLongestLogLine = 4 << 20;
inline constexpr int kDeepestNesting = 64;

class LineParser {
 public:
  // Calls `take` with each whole record. Returns why a record could not be read, or empty.
  std::string Parse(std::string_view line, absl::FunctionRef<void(LogRecord&)> take);

 private:
  struct Attempt {
    size_t length = 0;  // Of the object, if it was whole.
    bool is_record = false;
    std::string problem;
  };

  Attempt ParseObject(std::string_view text, absl::FunctionRef<void(LogRecord&)> take);

  // The parser's memory pool. Only the largest records need to allocate beyond it.
  std::vector<char> values_ = std::vector<char>(256 << 10);
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_LINE_PARSER_H_
