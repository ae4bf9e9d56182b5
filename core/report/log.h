#ifndef CUVET_CORE_REPORT_LOG_H_
#define CUVET_CORE_REPORT_LOG_H_

#include <string>
#include <string_view>

#include "core/options/options.h"
#include "core/report/record.h"

namespace cuvet {

// Where records go. Calls are serialised by the reporter.
class Log {
 public:
  virtual ~Log() = default;
  virtual void Write(const Record& record) = 0;
};

// The log that the options name. The file is opened for each record and appended to in one write,
// so processes can share it and the program cannot close or reuse its descriptor. What cannot be
// written there goes to stderr.
class FileLog : public Log {
 public:
  explicit FileLog(const Options& options);

  void Write(const Record& record) override;

 private:
  std::string Format(const Record& record) const;

  std::string path_;  // Empty for stderr.
  LogFormat format_;
  bool has_complained_ = false;
};

// Replaces %p with the process id, %h with the host's name, %q{VAR} with that variable of the
// environment and %% with %.
std::string ExpandLogPath(std::string_view pattern);

// Returns an errno, or zero.
int AppendToFile(const std::string& path, std::string_view text, bool create);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_LOG_H_
