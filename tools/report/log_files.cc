#include "tools/report/log_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMegabyte = 1'000'000;
constexpr uint64_t kBytesBetweenUpdates = 16 * kMegabyte;

// Shows how much has been read, if stderr is a terminal. The line is erased afterwards.
class ProgressLine {
 public:
  // `total` is zero if it is not known.
  explicit ProgressLine(uint64_t total) : total_(total) {}
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (width_ != 0) std::fprintf(stderr, "\r%*s\r", width_, "");
  }

  void Advance(uint64_t bytes) {
    const uint64_t updates = done_ / kBytesBetweenUpdates;
    done_ += bytes;
    if (done_ / kBytesBetweenUpdates == updates || isatty(STDERR_FILENO) == 0) return;
    std::string line = absl::StrCat("cuvet: read ", Grouped(done_ / kMegabyte), " MB");
    if (done_ <= total_) absl::StrAppend(&line, " (", done_ * 100 / total_, "%)");
    width_ = std::fprintf(stderr, "\r%-*s", width_, line.c_str()) - 1;
  }

 private:
  const uint64_t total_;
  uint64_t done_ = 0;
  int width_ = 0;  // Of the line that is shown.
};

struct LogFile {
  std::string path;
  bool may_be_other_file = false;
};

// Whether a file in a folder must be a log, so that it fails the gate if it was wiped.
bool IsNamedAsLog(const fs::path& path) {
  const std::string lower = absl::AsciiStrToLower(path.filename().native());
  const std::string_view name = absl::StripSuffix(lower, ".gz");
  if (absl::StrContains(name, "report") && name.ends_with(".json")) return false;
  return name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json") ||
         name.ends_with(".log") || absl::StrContains(name, ".jsonl.") ||
         absl::ascii_isdigit(name.back());
}

// Whether `cuvet report` wrote the file. Its findings would read as those of a damaged log.
bool IsReport(const std::string& path, size_t size) {
  constexpr size_t kExcerptBytes = 400;
  // How each format but text opens, and what its head then holds.
  constexpr std::pair<std::string_view, std::string_view> kMarks[] = {
      {"<!DOCTYPE html>", "<title>cuvet report: "},
      {"<?xml ", R"(<testsuites name="cuvet")"},
      {"{\n  \"$schema\": ", R"("name": "cuvet")"},
      {"{\n", R"("type": "report")"}};
  std::ifstream file(path);
  std::string head(std::min(size, kExcerptBytes), '\0');
  std::string tail = head;
  file.read(head.data(), std::ssize(head));
  file.seekg(-std::ssize(tail), std::ios::end).read(tail.data(), std::ssize(tail));
  const bool is_marked = std::ranges::any_of(kMarks, [&](const auto& mark) {
    return head.starts_with(mark.first) && absl::StrContains(head, mark.second);
  });
  const bool is_text =
      head.starts_with("cuvet: ") && (absl::StrContains(tail, "\ncuvet: passed: ") ||
                                      absl::StrContains(tail, "\ncuvet: failed: "));
  return (is_marked || is_text) && !HoldsRecords(path);
}

class FileList {
 public:
  FileList(std::span<const std::string> ignored, Merger& merger) : merger_(merger) {
    for (const std::string& path : ignored) {
      if (struct stat status = {}; stat(path.c_str(), &status) == 0) ignored_.insert(IdOf(status));
    }
  }

  void Add(const std::string& path, bool is_named) {
    struct stat status = {};
    if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) {
      return merger_.AddDamage(absl::StrCat(path, ": cannot read it: ", std::strerror(errno)));
    }
    if (!is_named && ignored_.contains(IdOf(status))) return;
    if (!seen_.insert(IdOf(status)).second) return;
    if (S_ISDIR(status.st_mode)) return AddFolder(path, is_named);
    // A pipe in a folder might never end.
    if (!is_named && !S_ISREG(status.st_mode)) return;
    if (!is_named && IsReport(path, status.st_size)) return;
    is_size_known_ &= S_ISREG(status.st_mode);
    bytes_ += status.st_size;
    files_.push_back({path, !is_named && !IsNamedAsLog(path)});
  }

  const std::vector<LogFile>& files() const { return files_; }
  uint64_t bytes() const { return is_size_known_ ? bytes_ : 0; }

 private:
  using FileId = std::pair<dev_t, ino_t>;
  static FileId IdOf(const struct stat& status) { return {status.st_dev, status.st_ino}; }

  void AddFolder(const std::string& folder, bool is_named) {
    std::error_code error;
    std::set<std::string> paths;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      if (!entry->path().filename().native().starts_with('.')) paths.insert(entry->path());
    }
    if (error) merger_.AddDamage(absl::StrCat(folder, ": cannot read it: ", error.message()));
    if (!error && is_named && paths.empty()) merger_.AddDamage(folder + ": the folder is empty");
    for (const std::string& path : paths) Add(path, /*is_named=*/false);
  }

  Merger& merger_;
  std::set<FileId> ignored_;
  std::set<FileId> seen_;
  std::vector<LogFile> files_;
  uint64_t bytes_ = 0;
  bool is_size_known_ = true;
};

}  // namespace

void ReadLogs(std::span<const std::string> paths, std::span<const std::string> ignored,
              Merger& merger) {
  FileList list(ignored, merger);
  for (const std::string& path : paths) list.Add(path, /*is_named=*/true);
  ProgressLine progress(list.bytes());
  for (const auto& [path, may_be_other_file] : list.files()) {
    const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
    if (file < 0) {
      merger.AddDamage(absl::StrCat(path, ": cannot read it: ", std::strerror(errno)));
      continue;
    }
    const auto read = [&, source = BytesOf(file)](char* bytes, size_t size) {
      const ssize_t count = source(bytes, size);
      if (count > 0) progress.Advance(count);
      return count;
    };
    merger.Read(path == "-" ? "standard input" : path, read, may_be_other_file);
    close(file);
  }
}

bool HoldsRecords(const std::string& path) {
  std::error_code error;
  const int file = fs::is_regular_file(path, error) ? open(path.c_str(), O_RDONLY) : -1;
  if (file < 0) return false;
  LineReader lines(BytesOf(file), kLongestLogLine);
  LineParser parser;
  bool has_record = false;
  while (const std::optional<LineReader::Line> line = has_record ? std::nullopt : lines.Next()) {
    parser.Parse(line->text, [&](const LogRecord&) { has_record = true; });
  }
  close(file);
  return has_record;
}

}  // namespace cuvet
