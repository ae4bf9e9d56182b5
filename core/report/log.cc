#include "core/report/log.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/settings.h"
#include "core/options/run_status.h"
#include "core/report/finding_text.h"
#include "core/report/output.h"
#include "core/report/record.h"
#include "core/report/stack_format.h"
#include "core/report/verdict.h"

namespace cuvet {
namespace {

std::string Describe(const Rank& rank) {
  if (rank.number || !rank.on_node) return absl::StrCat("rank ", rank.number.value_or(0));
  return absl::StrCat("local rank ", rank.on_node->local, " of node ", rank.on_node->node);
}

// gmtime_r would read the time zone, under a lock that a fork may have left held.
std::string TimeNow() {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const auto now = floor<microseconds>(system_clock::now());
  const year_month_day date(floor<days>(now));
  const hh_mm_ss clock(now - floor<days>(now));
  return absl::StrFormat("%04d-%02d-%02dT%02d:%02d:%02d.%06dZ", int{date.year()},
                         unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                         clock.minutes().count(), clock.seconds().count(),
                         clock.subseconds().count());
}

std::string HostName() {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, HOST_NAME_MAX);
  return host;
}

Origin HereAndNow(std::optional<Rank> rank) {
  char thread[16] = {};
  prctl(PR_GET_NAME, thread);
  return {getpid(), TimeNow(), HostName(), static_cast<int>(syscall(SYS_gettid)), thread, rank};
}

}  // namespace

std::string ToText(const Record& record, const Origin& origin, const Options& options,
                   const Painter& paint) {
  const std::string rank = origin.rank ? Describe(*origin.rank) : "";
  std::string out;
  if (const auto* finding = std::get_if<LoggedFinding>(&record)) {
    out = FindingAsText(*finding, options.verbose, paint);
    if (origin.rank)
      AppendIndented(out, "in ", rank, ", process ", origin.pid, " on ", origin.host);
  } else if (const auto* notice = std::get_if<Notice>(&record)) {
    AppendLine(out, absl::StrCat("cuvet: ", notice->message));
  } else if (const auto* summary = std::get_if<Summary>(&record)) {
    out = SummaryLine(*summary, rank, options);
  }
  return out;
}

std::string ExpandLogPath(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const size_t brace = pattern.find('}');
    if (absl::ConsumePrefix(&pattern, "%p")) {
      absl::StrAppend(&path, getpid());
    } else if (absl::ConsumePrefix(&pattern, "%h")) {
      path += HostName();
    } else if (pattern.starts_with("%q{") && brace != std::string_view::npos) {
      path += Environment(std::string(pattern.substr(3, brace - 3)).c_str());
      pattern.remove_prefix(brace + 1);
    } else {
      path += pattern.front();
      pattern.remove_prefix(pattern.starts_with("%%") ? 2 : 1);
    }
  }
  return path;
}

FileLog::FileLog(const Options& options, std::string status_folder)
    : options_(options),
      path_(ExpandLogPath(options.log_file)),
      status_folder_(std::move(status_folder)) {
  // The program may change its directory later.
  std::error_code error;
  if (auto absolute = std::filesystem::absolute(path_, error); !error) path_ = absolute.string();
}

bool FileLog::Keep(const LoggedFinding& finding) {
  constexpr int kMostOfOneSeverity = 100;
  if (std::ranges::count(kept_, finding.severity, &LoggedFinding::severity) == kMostOfOneSeverity)
    return false;
  const std::string key = RepeatKey(finding.rule, finding.severity, finding.kernel, finding.site);
  if (!kept_keys_.insert(key).second) return false;
  kept_.push_back(finding);
  return true;
}

bool FileLog::Share(std::string_view lines) const {
  return !status_folder_.empty() &&
         AppendToFile(absl::StrCat(status_folder_, kStatusFile), lines, /*create=*/false) == 0;
}

std::string FileLog::Verdict(bool has_failed, const Painter& paint) const {
  std::vector<VerdictItem> items;
  items.reserve(kept_.size());
  for (const LoggedFinding& finding : kept_) items.push_back({&finding});
  return options_.verdict ? VerdictAsText(items, has_failed, paint) : "";
}

void FileLog::UpdateLastWords() const { SetLastWords({held_notes_ + last_verdict_, path_}); }

void FileLog::Write(const Record& record) {
  // Read each time: PyTorch Lightning's first process sets its own rank as it starts the others.
  if (const std::optional<Rank> rank = Rank::FromEnvironment()) rank_ = rank;
  const Origin origin = HereAndNow(rank_);
  const auto* finding = std::get_if<LoggedFinding>(&record);
  const auto* summary = std::get_if<Summary>(&record);
  const bool counts_in_verdict =
      finding != nullptr ? Keep(*finding) : !std::holds_alternative<Notice>(record);
  const bool is_shared = counts_in_verdict && Share(ToJson(record, origin));
  const bool is_text = options_.log_format == LogFormat::kText;
  if (is_text && std::holds_alternative<Start>(record)) return;
  if (is_text && path_.empty() && counts_in_verdict) {
    last_verdict_ = finding != nullptr && !is_shared ? Verdict(/*has_failed=*/true, {}) : "";
    UpdateLastWords();
    // `cuvet run` prints one summary for all processes.
    if (summary != nullptr && is_shared && options_.verdict) return;
  }
  const auto format = [&](const Record& what, const Painter& paint) {
    if (!is_text) return ToJson(what, origin);
    const auto* totals = std::get_if<Summary>(&what);
    return ToText(what, origin, options_, paint) +
           (totals != nullptr ? Verdict(totals->has_failed, paint) : "");
  };
  const int error = path_.empty() ? 0 : AppendToFile(path_, format(record, {}), /*create=*/true);
  if (!path_.empty() && error == 0) {
    // Notices go to stderr as well, since the user may never open the log.
    if (std::holds_alternative<Notice>(record)) {
      WriteToStderr([&](const Painter& paint) { return ToText(record, origin, options_, paint); });
    }
    return;
  }
  if (error != 0 && !std::exchange(has_complained_, true)) {
    const Notice complaint{absl::StrCat("cannot write the log ", path_, ": ",
                                        std::generic_category().message(error),
                                        "; writing to stderr instead")};
    WriteToStderr([&](const Painter& paint) { return format(complaint, paint); });
  }
  if (!WriteToStderr([&](const Painter& paint) { return format(record, paint); })) {
    WriteElsewhere(format(record, {}), finding != nullptr);
  }
}

void FileLog::Deposit(std::span<const Record> records) {
  if (!std::exchange(has_deposits_, !records.empty()) && records.empty()) return;
  const Origin origin = HereAndNow(rank_);
  const bool is_text = options_.log_format == LogFormat::kText;
  std::string lines = absl::CEscape(path_) + "\n";
  held_notes_.clear();
  for (const Record& record : records) {
    const std::string text = is_text ? ToText(record, origin, options_) : ToJson(record, origin);
    absl::StrAppend(&lines, absl::CEscape(text), "\n");
    held_notes_ += text;
  }
  lines += ClosingLineFor(lines) + "\n";
  if (!status_folder_.empty() &&
      OverwriteStartOfFile(absl::StrCat(status_folder_, kHeldNotesFile, origin.pid), lines)) {
    held_notes_.clear();
  }
  UpdateLastWords();
}

void FileLog::NoteSuccess() {
  if (!has_deposits_ || status_folder_.empty()) return;
  const std::string prefix = absl::StrCat(status_folder_, kHeldNotesFile);
  rename(absl::StrCat(prefix, getpid()).c_str(), absl::StrCat(prefix, kLastToSucceed).c_str());
}

void FileLog::WriteElsewhere(std::string_view text, bool is_finding) {
  std::string carried;
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    absl::StrAppend(&carried, kCarriedLine, line, "\n");
  }
  if (Share(carried)) return;
  // The file is created only for a finding, so that a correct daemon leaves none behind.
  if (rescue_file_.empty() && is_finding) {
    constexpr std::string_view kSuffix = ".log";
    std::error_code error;
    std::string path = std::filesystem::temp_directory_path(error) /
                       absl::StrCat("cuvet-", getpid(), "-XXXXXX", kSuffix);
    const int descriptor = mkostemps(path.data(), kSuffix.size(), O_CLOEXEC);
    if (descriptor < 0) return;
    close(descriptor);
    rescue_file_ = path;
  }
  if (!rescue_file_.empty()) AppendToFile(rescue_file_, text, /*create=*/false);
}

}  // namespace cuvet
