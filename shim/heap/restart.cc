// If guard=1 and only libcuvet.so is preloaded, re-executes the program with libcuvet_heap.so too.
//
// A constructor would be too late: other libraries' constructors come first, and would run twice.
// So this code runs as an ifunc resolver, while the loader is still relocating. It calls no glibc
// function, since no library is ready yet and the program may have replaced any of them.
#include <elf.h>
#include <link.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/processor.h"
#include "shim/heap/library.h"

// Points to argc, which the kernel follows with argv, the environment and the auxiliary vector.
extern "C" [[gnu::visibility("default")]] void* __libc_stack_end;

namespace cuvet {
namespace {

// What follows `prefix`, or null if `text` does not start with it.
const char* After(const char* prefix, const char* text) {
  while (*prefix != '\0') {
    if (*prefix++ != *text++) return nullptr;
  }
  return text;
}

bool AreEqual(const char* a, const char* b) {
  const char* rest = a != nullptr && b != nullptr ? After(a, b) : nullptr;
  return rest != nullptr && *rest == '\0';
}

bool IsSeparator(char c) { return c == ':' || c == ' '; }

// A rough version of ParseOptions, which has the last word. A false positive only loads an unused
// library, and a false negative is listed in the summary as a missing check.
bool AsksForGuard(const char* options) {
  bool is_on = false;
  for (const char* at = options; *at != '\0'; ++at) {
    const char* value = at == options || IsSeparator(at[-1]) ? After("guard=", at) : nullptr;
    if (value == nullptr) continue;
    if (*value == '"' || *value == '\'') ++value;
    is_on = *value == '1' || *value == 't' || *value == 'T' || *value == 'y' || *value == 'Y' ||
            After("on", value) != nullptr;
  }
  return is_on;
}

bool NamesOnlyCuvet(const char* list) {
  while (IsSeparator(*list)) ++list;
  bool is_cuvet = false;
  for (; *list != '\0' && !IsSeparator(*list); ++list) {
    is_cuvet = is_cuvet || After("libcuvet.so", list) != nullptr;
  }
  while (IsSeparator(*list)) ++list;
  return is_cuvet && *list == '\0';
}

bool IsThisProgram(const char* path) {
  struct stat named;
  struct stat running;
  return SystemCall(SYS_stat, path, &named) == 0 &&
         SystemCall(SYS_stat, "/proc/self/exe", &running) == 0 && named.st_dev == running.st_dev &&
         named.st_ino == running.st_ino;
}

// The arguments and environment of the execve that started this process, read from its stack.
class Invocation {
 public:
  Invocation() {
    auto* const stack = static_cast<char**>(__libc_stack_end);
    arguments_ = stack + 1;
    environment_ = arguments_ + reinterpret_cast<Address>(stack[0]) + 1;
  }

  // The entry that starts with `prefix`, or null.
  char** Variable(const char* prefix) const {
    for (char** entry = environment_; *entry != nullptr; ++entry) {
      if (After(prefix, *entry) != nullptr) return entry;
    }
    return nullptr;
  }

  // Repeats that execve. Returns only if it cannot be repeated exactly.
  void Repeat() const {
    const auto* path = reinterpret_cast<const char*>(Auxiliary(AT_EXECFN));
    // AT_BASE is zero if the dynamic loader itself was run as the program.
    if (path == nullptr || Auxiliary(AT_SECURE) != 0 || Auxiliary(AT_BASE) == 0) return;
    if (char** arguments = ArgumentsFor(path))
      SystemCall(SYS_execve, path, arguments, environment_);
  }

 private:
  Address Auxiliary(Address type) const {
    char** end = environment_;
    while (*end != nullptr) ++end;
    for (auto* entry = reinterpret_cast<ElfW(auxv_t)*>(end + 1); entry->a_type != AT_NULL;
         ++entry) {
      if (entry->a_type == type) return entry->a_un.a_val;
    }
    return 0;
  }

  char** ArgumentsFor(const char* path) const {
    if (IsThisProgram(path)) return arguments_;
    // For a script, the kernel has put the interpreter and perhaps one argument before its path.
    if (!IsThisProgram(arguments_[0]) || arguments_[1] == nullptr) return nullptr;
    if (AreEqual(arguments_[1], path)) return arguments_ + 1;
    return AreEqual(arguments_[2], path) ? arguments_ + 2 : nullptr;
  }

  char** arguments_;
  char** environment_;
};

// A string in a fixed buffer, since malloc cannot be called yet.
class Text {
 public:
  // Returns false if the text does not fit.
  bool Append(const char* text, const char* text_end = nullptr) {
    for (; text != text_end && *text != '\0'; ++text) {
      if (size_ + 1 == sizeof(bytes_)) return false;
      bytes_[size_++] = *text;
    }
    bytes_[size_] = '\0';
    return true;
  }

  char* begin() { return bytes_; }
  char* end() { return bytes_ + size_; }

 private:
  size_t size_ = 0;
  char bytes_[2 * PATH_MAX];
};

// Appends the path of libcuvet_heap.so, if the file exists and the path has no space or colon.
bool AppendHeapLibrary(Text& text) {
  const link_map* self = _r_debug.r_map;
  while (self != nullptr && self->l_ld != _DYNAMIC) self = self->l_next;
  if (self == nullptr) return false;
  const char* folder_end = self->l_name;
  for (const char* at = self->l_name; *at != '\0'; ++at) {
    if (IsSeparator(*at)) return false;
    if (*at == '/') folder_end = at + 1;
  }
  const char* path = text.end();
  return text.Append(self->l_name, folder_end) && text.Append(kHeapLibrary) &&
         SystemCall(SYS_access, path, reinterpret_cast<void*>(R_OK)) == 0;
}

void RestartIfGuarded() {
  // If glibc has set `environ`, the program is already running and loaded libcuvet.so by dlopen.
  if (environ != nullptr || __libc_stack_end == nullptr) return;
  constexpr char kPreload[] = "LD_PRELOAD=";
  constexpr char kOptions[] = "CUVET_OPTIONS=";
  const Invocation invocation;
  char** const options = invocation.Variable(kOptions);
  if (options == nullptr || !AsksForGuard(After(kOptions, *options))) return;
  // Do not restart under another preload: a tool such as Valgrind would lose the program at execve.
  // This test also prevents a second restart.
  char** const preload = invocation.Variable(kPreload);
  if (preload == nullptr || !NamesOnlyCuvet(After(kPreload, *preload))) {
    return;
  }
  Text both;
  char* const original = *preload;
  if (!both.Append(original) || !both.Append(":") || !AppendHeapLibrary(both)) return;
  *preload = both.begin();
  invocation.Repeat();
  *preload = original;
}

void DoNothing() {}

}  // namespace

extern "C" decltype(&DoNothing) CuvetResolveRestart() {
  RestartIfGuarded();
  return DoNothing;
}

[[gnu::ifunc("CuvetResolveRestart")]] void Restart();

// This call of the ifunc is what makes the loader run its resolver.
[[gnu::constructor]] static void NeedRestart() { Restart(); }

}  // namespace cuvet
