#include "shim/driver_output.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "shim/patch/object_file.h"

extern "C" [[gnu::visibility("hidden")]] void* CuvetDriversDlopen(const char* path, int flags);

namespace cuvet {
namespace {

constexpr std::string_view kDumpWriter = "libcudadebugger.so.1";
constexpr char kProgressVariable[] = "CUDA_COREDUMP_SHOW_PROGRESS";
constexpr char kProgressSetting[] = "CUDA_COREDUMP_SHOW_PROGRESS=1";
constexpr size_t kLongestRemark = 1 << 20;

class Listener {
 public:
  // The driver prints a line in pieces. Returns whether this one ended a line about a dump's
  // progress.
  bool Hear(const char* format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    char* piece = nullptr;
    const int length = vasprintf(&piece, format, copy);
    va_end(copy);
    if (length < 0) return false;
    const std::unique_ptr<char, decltype(&std::free)> owner(piece, std::free);
    const std::lock_guard lock(mutex_);
    bool is_progress = false;
    for (const char c : std::string_view(piece, length)) {
      if (c == '\n') {
        is_progress |= Read(std::exchange(line_, {}));
      } else if (line_.size() < kLongestRemark) {
        line_ += c;
      }
    }
    return is_progress;
  }

  DriverRemarks remarks() {
    const std::lock_guard lock(mutex_);
    was_read_ = true;
    return remarks_;
  }

  void Discard() {
    const std::lock_guard lock(mutex_);
    remarks_ = {};
  }

 private:
  bool Read(std::string_view line) {
    if (std::exchange(was_read_, false)) remarks_ = {};
    return remarks_.Read(line);
  }

  std::mutex mutex_;
  std::string line_;
  DriverRemarks remarks_;
  bool was_read_ = false;
};

Listener& TheListener() {
  static Listener* const listener = new Listener;
  return *listener;
}

constinit std::atomic<bool> is_listening = false;
constinit std::atomic<bool> hides_progress = false;

int DriversVfprintf(FILE* stream, const char* format, va_list arguments) {
  if (stream == stderr && is_listening) TheListener().Hear(format, arguments);
  return vfprintf(stream, format, arguments);
}

int WritersFprintf(FILE* stream, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const bool is_hidden =
      stream == stderr && is_listening && TheListener().Hear(format, arguments) && hides_progress;
  const int length = is_hidden ? 0 : vfprintf(stream, format, arguments);
  va_end(arguments);
  return length;
}

// setenv could free the list while another thread reads it.
void AddToEnvironment(const char* setting) {
  auto& list = *new std::vector<char*>;
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) list.push_back(*each);
  list.insert(list.end(), {const_cast<char*>(setting), nullptr});
  environ = list.data();
}

// The writer reads the variable as it is loaded, and so is loaded here first.
void LoadWriter(const std::string& path, int flags) {
  hides_progress = std::getenv(kProgressVariable) == nullptr;
  if (hides_progress) AddToEnvironment(kProgressSetting);
  void* handle = dlopen(path.c_str(), flags);
  if (hides_progress) unsetenv(kProgressVariable);
  const link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  if (const auto writer = ObjectAt(reinterpret_cast<Address>(map->l_ld))) {
    ObjectFile(*writer).SlotOf("fprintf").Redirect(reinterpret_cast<void*>(WritersFprintf));
  }
}

}  // namespace

// dlopen searches its caller's paths, so the driver must remain the caller.
extern "C" [[gnu::visibility("hidden"), gnu::used]] auto* CuvetRouteDriversDlopen(const char* path,
                                                                                  int flags,
                                                                                  Address caller) {
  if (is_listening && path != nullptr && BaseName(path) == kDumpWriter) {
    if (const auto driver = ObjectAt(caller)) {
      LoadWriter(path == kDumpWriter ? DumpWriterBeside(*driver) : path, flags);
    }
  }
  return dlopen;
}

std::string DumpWriterBeside(const LoadedObject& driver) {
  return absl::StrCat(driver.path.substr(0, driver.path.rfind('/') + 1), kDumpWriter);
}

void ListenToDriver(const LoadedObject& driver) {
  is_listening = true;
  const ObjectFile file(driver);
  file.SlotOf("vfprintf").Redirect(reinterpret_cast<void*>(DriversVfprintf));
  file.SlotOf("dlopen").Redirect(reinterpret_cast<void*>(CuvetDriversDlopen));
}

void PauseListeningToDriver(bool is_paused) { is_listening = !is_paused; }

DriverRemarks ReadDriverRemarks() { return TheListener().remarks(); }

void DiscardDriverRemarks() { TheListener().Discard(); }

}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("CuvetDriversDlopen", "CuvetRouteDriversDlopen");
