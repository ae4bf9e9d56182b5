#ifndef CUVET_TOOLS_CLI_REPORT_H_
#define CUVET_TOOLS_CLI_REPORT_H_

#include <optional>
#include <string>
#include <vector>

namespace cuvet {

// The command line of `cuvet report`, as it was written.
struct ReportRequest {
  std::vector<std::string> logs;
  std::string format;
  std::string output;
  std::vector<std::string> rules;
  std::string severity = "note";
  std::string fail_on = "error";
  std::optional<std::string> expect_ranks;
  bool allows_unfinished = false;
  std::vector<std::string> suppressions;
  std::string baseline;
  std::string source_root;
};

// Returns the status to exit with.
int Report(const ReportRequest& request);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_REPORT_H_
