#include "tools/cli/launch/conclude.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/settings.h"
#include "core/base/text.h"
#include "core/options/run_status.h"
#include "core/report/output.h"
#include "core/report/verdict.h"
#include "tools/report/merger.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

// Empty unless the file is whole.
std::vector<HeldNote> ReadNotesOfProcess(const fs::path& path) {
  std::istringstream file(ReadBetweenWrites(path));
  std::string line;
  HeldNote note;
  if (!std::getline(file, line) || !absl::CUnescape(line, &note.log_path)) return {};
  std::vector<HeldNote> notes;
  for (std::string so_far = line + "\n"; std::getline(file, line); so_far += line + "\n") {
    if (line == ClosingLineFor(so_far)) return notes;
    if (absl::CUnescape(line, &note.text)) notes.push_back(note);
  }
  return {};
}

std::vector<HeldNote> ReadHeldNotes(const std::string& folder) {
  const std::string prefix = absl::StrCat(folder, kHeldNotesFile);
  std::multimap<fs::file_time_type, fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().native().starts_with(prefix))
      files.emplace(entry.last_write_time(error), entry.path());
  }
  std::vector<HeldNote> notes;
  for (const auto& [time, path] : files)
    std::ranges::move(ReadNotesOfProcess(path), std::back_inserter(notes));
  return notes;
}

void Show(const std::vector<HeldNote>& notes) {
  std::set<std::pair<std::string, std::string>> shown;  // Workers tend to hold the same ones.
  for (const auto& [text, log_path] : notes) {
    if (!shown.emplace(log_path, text).second) continue;
    if (log_path.empty() || AppendToFile(log_path, text, /*create=*/true) != 0) std::cerr << text;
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

std::string CreateStatusFolder() {
  for (const std::string& parent :
       {Environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    std::string folder = parent + "/cuvet-XXXXXX";
    if (!parent.starts_with('/') || mkdtemp(folder.data()) == nullptr) continue;
    if (AppendToFile(absl::StrCat(folder, kStatusFile), "", /*create=*/true) == 0) return folder;
    rmdir(folder.c_str());
  }
  return "";
}

std::optional<RunStatus> TakeStatus(std::string folder) {
  if (folder.empty()) return std::nullopt;
  // Once it has moved, processes that are still running can open nothing in it.
  if (const std::string moved = folder + "-ended"; rename(folder.c_str(), moved.c_str()) == 0)
    folder = moved;
  std::ifstream lines(absl::StrCat(folder, kStatusFile));
  RunStatus status = {.held_notes = ReadHeldNotes(folder)};
  std::error_code error;
  fs::remove_all(folder, error);
  if (!lines.is_open()) return std::nullopt;
  for (std::string line; std::getline(lines, line);) {
    status.saw_cuda_call |= line == kSawCudaCall;
    if (line.starts_with(kSharedRecord)) absl::StrAppend(&status.records, line, "\n");
    if (line.starts_with(kCarriedLine))
      absl::StrAppend(&status.carried_lines, line.substr(kCarriedLine.size()), "\n");
  }
  return status;
}

bool ConcludeRun(const RunStatus& status, const std::string& outer_folder, const Options& options,
                 int wait_status) {
  std::cerr << status.carried_lines;
  if (!status.saw_cuda_call) {
    std::cerr
        << "cuvet: saw no CUDA call, so nothing was checked. If the program does use CUDA, it "
           "may clear LD_PRELOAD, be setuid, or load CUDA with RTLD_DEEPBIND under patch=0.\n";
    return false;
  }
  if (!outer_folder.empty()) {
    AppendToFile(absl::StrCat(outer_folder, kStatusFile),
                 absl::StrCat(kSawCudaCall, "\n", status.records), /*create=*/false);
  }
  if (wait_status != 0) Show(status.held_notes);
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
