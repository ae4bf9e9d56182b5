#include "shim/driver/driver_output.h"

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

#include "core/base/exported_symbols.h"
#include "shim/loader/loader.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

constexpr size_t kLongestLine = 1 << 20;

// Assembles the driver's stderr output into lines, and parses them for a failed assertion.
class Listener {
 public:
  // Takes one vfprintf call, which may be only part of a line.
  void Hear(const char* format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    char* piece = nullptr;
    const int length = vasprintf(&piece, format, copy);
    va_end(copy);
    if (length < 0) return;
    const std::unique_ptr<char, decltype(&std::free)> owner(piece, std::free);
    const std::lock_guard lock(mutex_);
    for (const char c : std::string_view(piece, length)) {
      if (c == '\n') {
        reader_.Read(std::exchange(line_, {}));
      } else if (line_.size() < kLongestLine) {
        line_ += c;
      }
    }
  }

  std::vector<FailedAssertion> Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(reader_, {}).assertions();
  }

 private:
  std::mutex mutex_;
  std::string line_;
  AssertionReader reader_;
};

Listener& TheListener() {
  static Listener* const listener = new Listener;
  return *listener;
}

int DriversVfprintf(FILE* stream, const char* format, va_list arguments) {
  if (stream == stderr) RunInternal([&] { TheListener().Hear(format, arguments); });
  return vfprintf(stream, format, arguments);
}

}  // namespace

void ListenToDriver() {
  static constinit std::atomic<bool> is_listening = false;
  if (is_listening.exchange(true)) return;
  if (const std::optional<LoadedObject> driver = DriverObject()) {
    FindImportSlot(driver->begin, "vfprintf").Redirect(reinterpret_cast<void*>(DriversVfprintf));
  }
}

std::vector<FailedAssertion> TakePrintedAssertions() { return TheListener().Take(); }

}  // namespace cuvet
