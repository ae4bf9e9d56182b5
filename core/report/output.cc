#include "core/report/output.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/no_cancellation.h"

namespace cuvet {
namespace {

// Without O_NONBLOCK, opening a pipe would wait for a reader.
constexpr int kAppending = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
constexpr std::chrono::seconds kReaderTimeout(5);
constexpr std::chrono::seconds kLockTimeout(5);
constexpr std::chrono::microseconds kPauseForLock(200);

// While in scope, blocks SIGPIPE, SIGXFSZ and thread cancellation, so a write cannot kill anything.
class QuietWrites {
 public:
  QuietWrites() {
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
  }

 private:
  const NoCancellation no_cancellation_;
  sigset_t ours_;
  sigset_t mask_;
};

// A file lock that serialises writers, since pipes split long writes and NFS appends are not
// atomic. It covers one byte at a huge offset, so that it seldom collides with the program's locks.
class FileWriteLock {
 public:
  explicit FileWriteLock(int descriptor) : descriptor_(descriptor) {
    // The lock's holder may be stopped in a debugger. After one timeout, later records do not wait.
    static constinit std::atomic<bool> has_timed_out = false;
    const auto deadline = std::chrono::steady_clock::now() + kLockTimeout;
    while (!(is_held_ = Set(F_WRLCK)) && (errno == EAGAIN || errno == EACCES) && !has_timed_out) {
      if (std::chrono::steady_clock::now() > deadline) has_timed_out = true;
      std::this_thread::sleep_for(kPauseForLock);
    }
    if (is_held_) has_timed_out = false;
  }
  FileWriteLock(const FileWriteLock&) = delete;
  ~FileWriteLock() {
    if (is_held_) Set(F_UNLCK);
  }

  bool is_held() const { return is_held_; }

 private:
  bool Set(short type) const {
    struct flock lock = {
        .l_type = type, .l_start = std::numeric_limits<off_t>::max() - 1, .l_len = 1};
    return fcntl(descriptor_, F_SETLK, &lock) == 0;
  }

  const int descriptor_;
  bool is_held_ = false;
};

// Returns zero once a write can go ahead, ETIMEDOUT, or the error of poll.
int WaitForRoom(int descriptor) {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const auto deadline = steady_clock::now() + kReaderTimeout;
  pollfd room = {descriptor, POLLOUT};
  for (milliseconds left = kReaderTimeout; left.count() > 0;
       left = floor<milliseconds>(deadline - steady_clock::now())) {
    const int ready = poll(&room, 1, static_cast<int>(left.count()));
    if (ready > 0) return 0;
    if (ready < 0 && errno != EINTR) return errno;
  }
  return ETIMEDOUT;
}

// Leaves in `text` what it could not write, and returns an errno or zero.
int WriteAll(int descriptor, std::string_view& text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      if (WaitForRoom(descriptor) != 0) return EAGAIN;
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> FileIdOf(int descriptor) {
  struct stat file = {};
  if (fstat(descriptor, &file) != 0) return std::nullopt;
  return FileId{file.st_dev, file.st_ino};
}

const std::optional<FileId>& FirstStderr() {
  static const std::optional<FileId> file = FileIdOf(STDERR_FILENO);
  return file;
}

bool IsFirstStderr(int descriptor) {
  return FirstStderr() && FileIdOf(descriptor) == FirstStderr() &&
         (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

// Whether descriptor 2 is a terminal, or a pipe put there by dup2, as notebooks do to show stderr.
bool IsRedirectedStderr() {
  struct stat file = {};
  return isatty(STDERR_FILENO) != 0 ||
         (fstat(STDERR_FILENO, &file) == 0 && S_ISFIFO(file.st_mode) &&
          (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY &&
          fcntl(STDERR_FILENO, F_GETFD) == 0);
}

// Opens the process's original stderr, or returns -1. Code that redirects stderr usually keeps a
// duplicate of the descriptor; failing that, the parent process may have the same file open.
int OpenFirstStderr() {
  if (!FirstStderr()) return -1;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end; entry != end;
       entry.increment(error)) {
    if (int kept = 0;
        absl::SimpleAtoi(entry->path().filename().string(), &kept) && IsFirstStderr(kept)) {
      return fcntl(kept, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
  }
  const std::string parents = absl::StrCat("/proc/", getppid(), "/fd/", STDERR_FILENO);
  struct stat file = {};
  const bool is_same =
      stat(parents.c_str(), &file) == 0 && FileId{file.st_dev, file.st_ino} == FirstStderr();
  return is_same ? open(parents.c_str(), kAppending) : -1;
}

constinit std::atomic<const LastWords*> last_words = nullptr;
// A child has a copy of them after fork, and shares them after vfork.
constinit std::atomic<pid_t> owner_of_last_words = 0;

}  // namespace

int AppendToFile(const std::string& path, std::string_view text, bool create) {
  const QuietWrites quiet;
  const int descriptor = open(path.c_str(), kAppending | (create ? O_CREAT : 0), S_IRUSR | S_IWUSR);
  if (descriptor < 0) return errno;
  int error = 0;
  {
    const FileWriteLock lock(descriptor);
    std::string_view rest = text;
    error = WriteAll(descriptor, rest);
    const auto written = static_cast<off_t>(text.size() - rest.size());
    if (const off_t end =
            error != 0 && written != 0 && lock.is_held() ? lseek(descriptor, 0, SEEK_CUR) : -1;
        end >= written && lseek(descriptor, 0, SEEK_END) == end) {
      std::ignore = ftruncate(descriptor, end - written);
    }
  }
  // NFS reports a full disk only at close.
  return close(descriptor) != 0 && error == 0 && errno != EINTR ? errno : error;
}

bool OverwriteStartOfFile(const std::string& path, std::string_view text) {
  const QuietWrites quiet;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  bool is_written = false;
  if (descriptor >= 0) {
    const FileWriteLock lock(descriptor);
    is_written = WriteAll(descriptor, text) == 0;
  }
  if (descriptor >= 0 && close(descriptor) != 0) is_written = false;
  if (!is_written) unlink(path.c_str());
  return is_written;
}

std::string ReadBetweenWrites(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return "";
  const absl::Cleanup close_file = [&] { close(descriptor); };
  const FileWriteLock lock(descriptor);
  std::ifstream file(path);
  return {std::istreambuf_iterator(file), {}};
}

void RememberStderr() { FirstStderr(); }

bool WriteToStderr(absl::FunctionRef<std::string(const Painter&)> compose) {
  const QuietWrites quiet;
  const bool is_in_place = IsFirstStderr(STDERR_FILENO) || IsRedirectedStderr();
  const int descriptor = is_in_place ? STDERR_FILENO : OpenFirstStderr();
  if (descriptor < 0) return false;
  int error = 0;
  {
    const std::string text = compose(Painter::For(descriptor));
    std::string_view rest = text;
    const FileWriteLock lock(descriptor);
    error = WriteAll(descriptor, rest);
  }
  if (!is_in_place) close(descriptor);
  return error == 0;
}

void SetLastWords(LastWords words) {
  delete last_words.exchange(words.text.empty() ? nullptr : new LastWords(std::move(words)));
  owner_of_last_words = getpid();
}

void WriteLastWords() {
  if (last_words == nullptr || owner_of_last_words != getpid()) return;
  const LastWords* words = last_words.exchange(nullptr);
  if (words == nullptr) return;
  if (!words->log_path.empty() && AppendToFile(words->log_path, words->text, /*create=*/true) == 0)
    return;
  if (!IsFirstStderr(STDERR_FILENO) && !IsRedirectedStderr()) return;
  const QuietWrites quiet;
  const FileWriteLock lock(STDERR_FILENO);
  // In pieces that cannot block, so that a full pipe does not keep the process from ending.
  for (size_t at = 0; at < words->text.size() && WaitForRoom(STDERR_FILENO) != ETIMEDOUT;
       at += PIPE_BUF) {
    std::string_view piece = std::string_view(words->text).substr(at, PIPE_BUF);
    if (WriteAll(STDERR_FILENO, piece) != 0) return;
  }
}

}  // namespace cuvet
