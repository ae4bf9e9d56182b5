#include "tools/cli/launch/conclude.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <span>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/settings.h"
#include "core/base/text.h"
#include "core/options/run_status.h"
#include "core/report/output.h"
#include "core/report/verdict.h"
#include "tools/report/merger.h"

namespace cuvet {
namespace {

struct RunStatus {
  bool saw_cuda_call = false;
  std::string records;
  std::vector<std::pair<std::string, std::string>> held_notes;  // Process id, and text.
};

// A held note is printed only if the program fails. A line without text withdraws earlier ones.
void TakeHeldNote(std::string_view line, RunStatus& status) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 1));
  if (std::string text; !parts.second.empty() && absl::CUnescape(parts.second, &text)) {
    status.held_notes.emplace_back(parts.first, std::move(text));
  } else {
    std::erase_if(status.held_notes, [&](const auto& note) { return note.first == parts.first; });
  }
}

std::string DescribeTree(const MergedLogs& logs, const Options& options, int wait_status) {
  // A process that was killed has no summary, but its findings are there.
  Summary sum = logs.sum;
  uint64_t errors = 0;
  uint64_t warnings = 0;
  std::vector<VerdictItem> items;
  for (const FindingGroup& group : logs.groups) {
    if (group.first.severity == Severity::kError) errors += group.count;
    if (group.first.severity == Severity::kWarning) warnings += group.count;
    items.push_back(
        {&group.first, logs.process_count > 1 || !group.ranks.empty() ? group.where : ""});
  }
  sum.errors = std::max(sum.errors, errors);
  sum.warnings = std::max(sum.warnings, warnings);
  std::string scope = logs.process_count > 1 ? Grouped(logs.process_count) + " processes" : "";
  if (logs.summary_count < logs.process_count) {
    scope = scope.empty() ? "a process that ended abruptly"
                          : absl::StrCat(scope, "; the calls of ",
                                         Grouped(logs.process_count - logs.summary_count),
                                         " that ended abruptly or still ran are not counted");
  }
  if (WIFSIGNALED(wait_status)) {
    absl::StrAppend(&scope, scope.empty() ? "one process" : "", "; the program died of signal ",
                    WTERMSIG(wait_status));
  }
  return SummaryLine(sum, scope, options) +
         VerdictAsText(items, /*has_failed=*/wait_status != 0, Painter::For(STDERR_FILENO));
}

}  // namespace

std::string CreateStatusFile() {
  for (const std::string& folder :
       {Environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    std::string path = folder + "/cuvet-XXXXXX";
    if (const int descriptor = folder.starts_with('/') ? mkstemp(path.data()) : -1;
        descriptor >= 0) {
      close(descriptor);
      return path;
    }
  }
  return "";
}

bool ConcludeRun(std::istream& lines, const std::string& outer_status_file, const Options& options,
                 int wait_status) {
  RunStatus status;
  for (std::string line; std::getline(lines, line);) {
    status.saw_cuda_call |= line == kSawCudaCall;
    if (line.starts_with(kSharedRecord)) absl::StrAppend(&status.records, line, "\n");
    if (line.starts_with(kCarriedLine)) std::cerr << line.substr(kCarriedLine.size()) + "\n";
    if (line.starts_with(kHeldNote)) TakeHeldNote(line.substr(kHeldNote.size()), status);
  }
  if (!status.saw_cuda_call) {
    std::cerr
        << "cuvet: saw no CUDA call, so nothing was checked. If the program does use CUDA, it "
           "may clear LD_PRELOAD, be setuid, or load CUDA with RTLD_DEEPBIND.\n";
    return false;
  }
  if (!outer_status_file.empty()) {
    AppendToFile(outer_status_file, absl::StrCat(kSawCudaCall, "\n", status.records),
                 /*create=*/false);
  }
  const bool has_failed = wait_status != 0;
  const std::span notes(status.held_notes);
  for (const auto& [process, text] :
       notes.last(has_failed ? std::min(notes.size(), kMostHeldNotes) : 0)) {
    std::cerr << text;
  }
  Merger merger({});
  merger.Read("the run", BytesOf(status.records));
  const MergedLogs logs = std::move(merger).Finish();
  // A reader of JSON on stderr expects nothing else there.
  if (options.verdict && (options.log_format == LogFormat::kText || !options.log_file.empty())) {
    std::cerr << DescribeTree(logs, options, wait_status);
  }
  return std::ranges::any_of(logs.groups, &FindingGroup::fails);
}

}  // namespace cuvet
