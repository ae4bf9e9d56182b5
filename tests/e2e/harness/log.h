// cuvet's JSON log, as the tests read it.
#ifndef CUVET_TESTS_E2E_HARNESS_LOG_H_
#define CUVET_TESTS_E2E_HARNESS_LOG_H_

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet::e2e {

struct Finding {
  int pid = 0;
  std::string rule;
  std::string severity;
  std::string api;
  std::string message;
  std::string hint;
  std::string kernel;
  std::string allocation;  // As JSON.
  bool blocked = false;
  bool repaired = false;
  // Both innermost first. A place reads "copy.cu:41".
  std::vector<std::string> functions;
  std::vector<std::string> places;
  struct Related {
    std::string message;
    std::vector<std::string> places;
  };
  std::vector<Related> related;
  std::string record;  // The whole line of the log.

  friend std::ostream& operator<<(std::ostream& out, const Finding& finding);
};

struct Summary {
  int pid = 0;
  int64_t calls = 0;
  int64_t errors = 0;
  int64_t warnings = 0;
  int64_t repaired = 0;
  std::vector<std::string> unavailable;
  std::string attribution;  // Its description, if any.
};

struct Log {
  std::vector<Finding> findings;
  std::vector<std::string> notices;
  std::vector<Summary> summaries;

  // The rule of each finding, in order.
  std::vector<std::string> Rules() const;
  // Throws unless exactly one process wrote a summary.
  const Summary& OnlySummary() const;
};

// Throws if a line is not a record with all the fields that its type promises.
Log ParseLog(std::string_view text);

}  // namespace cuvet::e2e

#endif  // CUVET_TESTS_E2E_HARNESS_LOG_H_
