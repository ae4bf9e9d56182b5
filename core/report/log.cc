#include "core/report/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace cuvet {
namespace {

// Keeps a failed write from killing the program, and a cancellation from unwinding through CUDA.
class QuietWrites {
 public:
  QuietWrites() {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    sigset_t pending;
    sigpending(&pending);
    sigemptyset(&ours_);
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&pending, signal) == 0) sigaddset(&ours_, signal);
    }
    pthread_sigmask(SIG_BLOCK, &ours_, &mask_);
  }
  QuietWrites(const QuietWrites&) = delete;
  ~QuietWrites() {
    constexpr timespec kNoWait = {};
    while (sigtimedwait(&ours_, nullptr, &kNoWait) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    pthread_setcancelstate(cancel_state_, nullptr);
  }

 private:
  int cancel_state_ = 0;
  sigset_t ours_;
  sigset_t mask_;
};

int WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) text.remove_prefix(written);
  }
  return 0;
}

void WriteToStderr(std::string_view text) {
  const QuietWrites quiet;
  WriteAll(STDERR_FILENO, text);
}

}  // namespace

int AppendToFile(const std::string& path, std::string_view text, bool create) {
  const QuietWrites quiet;
  const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | (create ? O_CREAT : 0);
  const int descriptor = open(path.c_str(), flags, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return errno;
  const int error = WriteAll(descriptor, text);
  close(descriptor);
  return error;
}

std::string ExpandLogPath(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const size_t brace = pattern.find('}');
    if (absl::ConsumePrefix(&pattern, "%p")) {
      absl::StrAppend(&path, getpid());
    } else if (absl::ConsumePrefix(&pattern, "%h")) {
      char host[HOST_NAME_MAX + 1] = {};
      gethostname(host, HOST_NAME_MAX);
      path += host;
    } else if (pattern.starts_with("%q{") && brace != std::string_view::npos) {
      const char* value = std::getenv(std::string(pattern.substr(3, brace - 3)).c_str());
      path += value != nullptr ? value : "";
      pattern.remove_prefix(brace + 1);
    } else {
      path += pattern.front();
      pattern.remove_prefix(pattern.starts_with("%%") ? 2 : 1);
    }
  }
  return path;
}

FileLog::FileLog(const Options& options)
    : path_(ExpandLogPath(options.log_file)), format_(options.log_format) {
  // The program may change its directory later.
  std::error_code error;
  if (auto absolute = std::filesystem::absolute(path_, error); !error) path_ = absolute.string();
}

std::string FileLog::Format(const Record& record) const {
  return format_ == LogFormat::kJson ? ToJson(record, getpid()) : ToText(record);
}

void FileLog::Write(const Record& record) {
  const std::string text = Format(record);
  if (path_.empty()) return WriteToStderr(text);
  const int error = AppendToFile(path_, text, /*create=*/true);
  if (error == 0) {
    // Nobody may read a log that they believe to be set up well.
    if (std::holds_alternative<Notice>(record)) WriteToStderr(ToText(record));
    return;
  }
  if (!std::exchange(has_complained_, true)) {
    WriteToStderr(Format(Notice{absl::StrCat("cannot write the log ", path_, ": ",
                                             std::generic_category().message(error),
                                             "; writing to stderr instead")}));
  }
  WriteToStderr(text);
}

}  // namespace cuvet
