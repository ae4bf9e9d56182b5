#ifndef CUVET_CORE_REPORT_REPORTER_H_
#define CUVET_CORE_REPORT_REPORTER_H_

#include <atomic>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/options/options.h"
#include "core/report/finding.h"
#include "core/report/log.h"
#include "core/report/suppressions.h"
#include "core/state/host.h"

namespace cuvet {

// A test runner increments this as each test starts. Once it is nonzero, each call site logs one
// finding per test, whatever the print limit.
inline constinit std::atomic<uint64_t> print_period = 0;

// Whether each rule is turned off because the program uses a version of an API that cuvet
// cannot follow. It is global because that can be discovered before the Reporter exists.
inline constinit std::atomic<bool> unsupported_rules[kRuleCount] = {};

inline bool IsRuleUnsupported(Rule rule) { return unsupported_rules[static_cast<size_t>(rule)]; }

// Filters out disabled and suppressed findings, counts the rest, and logs the first few per site.
class Reporter {
 public:
  Reporter(const Options& options, const TraceDepot& traces, Host& host, Log& log);

  bool IsEnabled(Rule rule) const {
    return !options_.disable.Contains(rule) && !IsRuleUnsupported(rule);
  }
  // Whether the user wants this finding: it is neither disabled nor suppressed.
  bool Wants(const Finding& finding, const Trace& trace);
  // Counts a finding that passed Wants, and logs it unless its site has reached the print limit.
  void Report(const Finding& finding, const Trace& trace, CallOutcome outcome);

  // Hands notes, whose `trace` is set, to `cuvet run` in place of the earlier ones. It shows them
  // only if the run fails. Without `cuvet run`, an abrupt failure shows them.
  void Deposit(const Findings& notes);
  // Tells `cuvet run` that the notes are those of a process that exits with 0.
  void NoteSuccess();

  // Logs, once, that this process has begun to use a GPU.
  void Announce();
  void Notify(std::string message);
  // Names, for the summary, something that could not be checked and why.
  void MarkUnavailable(std::string check);

  void AmendSummary(absl::FunctionRef<void(Summary&)> amend);
  // Logs the summary and returns it.
  Summary Finish();

 private:
  struct Printed {
    uint64_t count = 0;
    uint64_t period = 0;  // The value of print_period when the latest finding was printed.
  };

  // Cached facts about one rule's findings from one stack.
  struct SiteStatus {
    bool suppressed = false;
    Printed* printed = nullptr;  // Shared by all stacks that end at the same site.
  };

  SiteStatus StatusOf(const Finding& finding, const Trace& trace);
  CallSite SiteWithSourceText(const Trace& trace, const std::string& kernel);
  LoggedFinding Symbolize(const Finding& finding, CallSite site);

  const Options& options_;
  const TraceDepot& traces_;
  Host& host_;
  Log& log_;
  Suppressions suppressions_;

  std::mutex mutex_;
  // A cache, so that a repeated mistake is not symbolised again.
  absl::flat_hash_map<size_t, SiteStatus> statuses_;
  absl::node_hash_map<std::string, Printed> printed_by_site_;
  // A cache, since a library's calls may fail in a loop, and each failure makes a deposit.
  absl::flat_hash_map<size_t, CallSite> deposited_sites_;
  Summary summary_;
  std::atomic<bool> has_announced_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_REPORTER_H_
