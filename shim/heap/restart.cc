// Under a bare preload with guard=1, starts the program again with libcuvet_heap.so added.
//
// A constructor would be too late: other libraries' constructors come first, and would run twice.
// So this runs as the resolver of an indirect function, while the loader is still relocating. No
// library is ready then, and the program may replace any of glibc's functions, so it calls none.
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

// Looser than ParseOptions, which decides. A wrong yes only loads an idle library, and a wrong no
// shows in the summary.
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

// What the kernel was asked to execute.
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

  // Returns if the very same start cannot be had again.
  void Repeat() const {
    const auto* path = reinterpret_cast<const char*>(Auxiliary(AT_EXECFN));
    // There is no base where the loader itself was run as the program.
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
    // Before a script, the kernel has put its interpreter and perhaps one argument.
    if (!IsThisProgram(arguments_[0]) || arguments_[1] == nullptr) return nullptr;
    if (AreEqual(arguments_[1], path)) return arguments_ + 1;
    return AreEqual(arguments_[2], path) ? arguments_ + 2 : nullptr;
  }

  char** arguments_;
  char** environment_;
};

class Text {
 public:
  // Returns false if it does not fit.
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

// Appends the path of libcuvet_heap.so, if it is there and LD_PRELOAD can hold it.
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
  // Once glibc has set this the program is running, and libcuvet.so has come by dlopen.
  if (environ != nullptr || __libc_stack_end == nullptr) return;
  constexpr char kPreload[] = "LD_PRELOAD=";
  constexpr char kOptions[] = "CUVET_OPTIONS=";
  const Invocation invocation;
  char** const options = invocation.Variable(kOptions);
  if (options == nullptr || !AsksForGuard(After(kOptions, *options))) return;
  // Another preload may be a tool that would lose the program, as Valgrind would. This also keeps
  // the restart to one.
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

// The call is what makes the loader run the resolver.
[[gnu::constructor]] static void NeedRestart() { Restart(); }

}  // namespace cuvet
