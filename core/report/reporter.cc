#include "core/report/reporter.h"

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "core/base/thread_stack.h"
#include "core/stack/symbolizer.h"

namespace cuvet {
namespace {

constexpr size_t kMostStatuses = 1 << 16;
constexpr size_t kMostDepositedSites = 256;

}  // namespace

Reporter::Reporter(const Options& options, const TraceDepot& traces, Host& host, Log& log)
    : options_(options), traces_(traces), host_(host), log_(log) {
  std::vector<std::string> problems;
  suppressions_ = Suppressions::Load(options.suppressions, problems);
  for (std::string& problem : problems) Notify(std::move(problem));
}

Reporter::SiteStatus Reporter::StatusOf(const Finding& finding, const Trace& trace) {
  const size_t key = absl::HashOf(finding.rule, finding.severity, finding.kernel, trace);
  if (const auto known = statuses_.find(key); known != statuses_.end()) return known->second;
  if (statuses_.size() >= kMostStatuses) statuses_.clear();
  SiteStatus status;
  WithLargeStack([&] {
    const CallSite site = host_.SiteOf(trace, finding.kernel);
    const std::string site_key =
        RepeatKey(NameOf(finding.rule), finding.severity, finding.kernel, site);
    status = {suppressions_.Apply(NameOf(finding.rule), finding.kernel, site),
              &printed_by_site_[site_key]};
  });
  return statuses_[key] = status;
}

bool Reporter::Wants(const Finding& finding, const Trace& trace) {
  if (!IsEnabled(finding.rule)) return false;
  const std::lock_guard lock(mutex_);
  const bool suppressed = StatusOf(finding, trace).suppressed;
  summary_.suppressed += suppressed ? 1 : 0;
  return !suppressed;
}

void Reporter::Report(const Finding& finding, const Trace& trace, CallOutcome outcome) {
  const std::lock_guard lock(mutex_);
  ++(finding.severity == Severity::kError     ? summary_.errors
     : finding.severity == Severity::kWarning ? summary_.warnings
                                              : summary_.notes);
  summary_.repaired += outcome == CallOutcome::kRepaired ? 1 : 0;
  ++summary_.by_rule[NameOf(finding.rule)];
  Printed& printed = *StatusOf(finding, trace).printed;
  const uint64_t period = print_period.load();
  if (period != 0 ? printed.period == period
                  : options_.print_limit != 0 && printed.count >= options_.print_limit) {
    ++*summary_.not_printed;
    return;
  }
  printed = {printed.count + 1, period};
  WithLargeStack([&] {
    LoggedFinding record = Symbolize(finding, SiteWithSourceText(trace, finding.kernel));
    record.outcome = outcome;
    log_.Write(record);
  });
}

CallSite Reporter::SiteWithSourceText(const Trace& trace, const std::string& kernel) {
  CallSite site = host_.SiteOf(trace, kernel);
  for (const SourceFrame* key : site.KeyFrames())
    AddSourceText(site.stack[key - site.stack.data()]);
  return site;
}

LoggedFinding Reporter::Symbolize(const Finding& finding, CallSite site) {
  const auto site_of = [&](TraceId id) -> std::optional<CallSite> {
    if (id == TraceId::kNone) return std::nullopt;
    return host_.SiteOf(traces_.Find(id), {});
  };
  LoggedFinding record{.rule = std::string(NameOf(finding.rule)),
                       .severity = finding.severity,
                       .detail = finding.detail,
                       .hint = finding.hint,
                       .kernel = finding.kernel,
                       .site = std::move(site),
                       .device_stack = finding.device_stack,
                       .launch = finding.launch,
                       .usage = finding.usage};
  for (SourceFrame& frame : record.device_stack) {
    if (frame.framework.empty()) AddSourceText(frame);
  }
  record.headline = absl::StrCat(record.site.api, " ", finding.message);
  const auto relate = [&](std::string_view what, const CallSite& other) {
    record.related.push_back({absl::StrCat(what, " by ", other.api), other});
  };
  for (const Subject& subject : finding.subjects) {
    LoggedMemory memory = ToLogged(subject);
    memory.allocated = site_of(subject.allocation.allocated_at);
    memory.is_block = !memory.is_tensor && !host_.is_uncached && memory.allocated &&
                      memory.kind != NameOf(MemoryKind::kPool) &&
                      memory.allocated->IsByCachingAllocator();
    if (subject.release) memory.freed = site_of(subject.release->at);
    if (!subject.allocation.has_unknown_extent) {
      record.memory.push_back(std::move(memory));
      continue;
    }
    if (memory.allocated) relate("the memory was imported", *memory.allocated);
    if (memory.freed) relate("and freed", *memory.freed);
  }
  for (const RelatedCall& related : finding.related) {
    relate(related.what, host_.SiteOf(related.trace, related.kernel));
  }
  return record;
}

void Reporter::Deposit(const Findings& notes) {
  const std::lock_guard lock(mutex_);
  WithLargeStack([&] {
    std::vector<Record> records;
    for (const Finding& note : notes) {
      const Trace trace = note.trace.value_or(Trace());
      if (StatusOf(note, trace).suppressed) continue;
      if (deposited_sites_.size() >= kMostDepositedSites) deposited_sites_.clear();
      const auto [site, is_new] = deposited_sites_.try_emplace(absl::HashOf(trace, note.kernel));
      if (is_new) site->second = SiteWithSourceText(trace, note.kernel);
      records.emplace_back(Symbolize(note, site->second));
    }
    log_.Deposit(records);
  });
}

void Reporter::NoteSuccess() {
  const std::lock_guard lock(mutex_);
  log_.NoteSuccess();
}

void Reporter::Announce() {
  if (has_announced_.exchange(true)) return;
  const std::lock_guard lock(mutex_);
  WithLargeStack([&] { log_.Write(Start{}); });
}

void Reporter::Notify(std::string message) {
  const std::lock_guard lock(mutex_);
  WithLargeStack([&] { log_.Write(Notice{std::move(message)}); });
}

void Reporter::MarkUnavailable(std::string check) {
  const std::lock_guard lock(mutex_);
  summary_.unavailable.insert(std::move(check));
}

void Reporter::AmendSummary(absl::FunctionRef<void(Summary&)> amend) {
  const std::lock_guard lock(mutex_);
  amend(summary_);
}

Summary Reporter::Finish() {
  const std::lock_guard lock(mutex_);
  for (const Suppressions::Entry& entry : suppressions_.entries()) {
    if (entry.is_used) summary_.suppressions_used.insert(entry.text);
  }
  WithLargeStack([&] { log_.Write(summary_); });
  return summary_;
}

}  // namespace cuvet
