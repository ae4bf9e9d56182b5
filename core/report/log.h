#ifndef CUVET_CORE_REPORT_LOG_H_
#define CUVET_CORE_REPORT_LOG_H_

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/options.h"
#include "core/report/record.h"

namespace cuvet {

// The destination of records. The Reporter serialises all calls to it.
class Log {
 public:
  virtual ~Log() = default;
  virtual void Write(const Record& record) = 0;
  // See the Reporter's functions of these names.
  virtual void Deposit(std::span<const Record>) {}
  virtual void NoteSuccess() {}
};

// Writes records to log_file, or to stderr if that is unset or cannot be written. The file is
// reopened for each record, so that the program cannot close or reuse its descriptor.
class FileLog : public Log {
 public:
  // `status_folder` is where `cuvet run` hears from this process, or empty.
  FileLog(const Options& options, std::string status_folder);

  void Write(const Record& record) override;
  void Deposit(std::span<const Record> records) override;
  void NoteSuccess() override;
  // Passes lines on to `cuvet run`. False if there is none, or it has ended.
  bool Share(std::string_view lines) const;

 private:
  // For a record that stderr did not take: hands it to `cuvet run`, or else to a temporary file.
  void WriteElsewhere(std::string_view text, bool is_finding);

  // Keeps a finding for the verdict. False if it is a repeat, or there are too many.
  bool Keep(const LoggedFinding& finding);
  std::string Verdict(bool has_failed, const Painter& paint) const;
  // Sets what is written if the process fails abruptly now.
  void UpdateLastWords() const;

  const Options options_;
  std::string path_;  // Empty for stderr.
  std::string status_folder_;
  std::string rescue_file_;  // Empty until a finding needs it.
  std::optional<Rank> rank_ = Rank::FromEnvironment();
  std::vector<LoggedFinding> kept_;
  std::set<std::string> kept_keys_;
  std::string last_verdict_;  // Empty if `cuvet run` or the summary gives it.
  std::string held_notes_;    // The latest deposit, unless `cuvet run` took it.
  bool has_deposits_ = false;
  bool has_complained_ = false;
};

// Replaces %p with the process id, %h with the host's name, %q{VAR} with that variable of the
// environment and %% with %.
std::string ExpandLogPath(std::string_view pattern);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_LOG_H_
