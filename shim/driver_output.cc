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

#include "shim/patch/object_file.h"

extern "C" [[gnu::visibility("hidden")]] void* CuvetDriversDlopen(const char* path, int flags);

namespace cuvet {
namespace {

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
        is_progress |= remarks_.Read(std::exchange(line_, {}));
      } else if (line_.size() < kLongestRemark) {
        line_ += c;
      }
    }
    return is_progress;
  }

  DriverRemarks Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(remarks_, {});
  }

 private:
  std::mutex mutex_;
  std::string line_;
  DriverRemarks remarks_;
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
void LoadWriter(const char* path, int flags) {
  hides_progress = std::getenv(kProgressVariable) == nullptr;
  if (hides_progress) AddToEnvironment(kProgressSetting);
  void* handle = dlopen(path, flags);
  if (hides_progress) unsetenv(kProgressVariable);
  const link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  if (const auto writer = ObjectAt(reinterpret_cast<Address>(map->l_ld))) {
    ObjectFile(*writer).RedirectImport("fprintf", reinterpret_cast<void*>(WritersFprintf));
  }
}

}  // namespace

// dlopen searches its caller's paths, so the driver must remain the caller.
extern "C" [[gnu::visibility("hidden"), gnu::used]] auto* CuvetRouteDriversDlopen(const char* path,
                                                                                  int flags) {
  if (is_listening && path != nullptr && BaseName(path) == kDumpWriter) LoadWriter(path, flags);
  return dlopen;
}

void ListenToDriver(const LoadedObject& driver) {
  is_listening = true;
  const ObjectFile file(driver);
  file.RedirectImport("vfprintf", reinterpret_cast<void*>(DriversVfprintf));
  file.RedirectImport("dlopen", reinterpret_cast<void*>(CuvetDriversDlopen));
}

void StopListeningToDriver() {
  is_listening = false;
  TheListener().Take();
}

DriverRemarks TakeDriverRemarks() { return TheListener().Take(); }

}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("CuvetDriversDlopen", "CuvetRouteDriversDlopen");
