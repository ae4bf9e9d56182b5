#include "core/stack/symbolizer.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "core/base/text.h"

// libbacktrace, under the names that the pinned GCC gives it in libstdc++exp.a. It is the one
// DWARF reader that conda-forge has as a static library.
extern "C" {
using BacktraceError = void (*)(void* data, const char* message, int error);
void* __glibcxx_backtrace_create_state(const char* program, int threaded, BacktraceError, void*);
int __glibcxx_backtrace_pcinfo(void* state, uintptr_t pc,
                               int (*)(void*, uintptr_t, const char* file, int line, const char*),
                               BacktraceError, void* data);
int __glibcxx_backtrace_syminfo(void* state, uintptr_t address,
                                void (*)(void*, uintptr_t, const char*, uintptr_t, uintptr_t size),
                                BacktraceError, void* data);
}

namespace cuvet {
namespace {

// Missing debug information is ordinary, and shows as a frame without a line.
void IgnoreError(void*, const char*, int) {}

int AppendFrame(void* frames, uintptr_t, const char* file, int line, const char* function) {
  static_cast<std::vector<SourceFrame>*>(frames)->push_back(
      {.function = function != nullptr ? std::string(FunctionName(Demangle(function))) : "",
       .file = file != nullptr ? file : "",
       .line = line});
  return 0;
}

void StoreSymbol(void* symbol, uintptr_t, const char* name, uintptr_t address, uintptr_t size) {
  if (name == nullptr) return;
  *static_cast<std::optional<Variable>*>(symbol) = Variable{Demangle(name), address, size};
}

std::string PathOf(const LoadedObject& object) {
  std::error_code ignored;
  return object.path.empty() ? std::filesystem::read_symlink("/proc/self/exe", ignored).string()
                             : object.path;
}

}  // namespace

const LoadedObject* Symbolizer::Cover(Address address, const std::vector<LoadedObject>& loaded) {
  const auto object = std::ranges::find_if(
      loaded, [&](const LoadedObject& candidate) { return candidate.Contains(address); });
  if (object == loaded.end()) return nullptr;
  const bool is_covered = std::ranges::any_of(covered_, [&](const LoadedObject& covered) {
    return covered.begin == object->begin && covered.path == object->path;
  });
  if (!is_covered) {
    // A state knows only the objects loaded before its first use, and cannot be freed.
    state_ = __glibcxx_backtrace_create_state(nullptr, 0, IgnoreError, nullptr);
    covered_ = loaded;
  }
  return state_ != nullptr ? &*object : nullptr;
}

std::optional<Variable> Symbolizer::SymbolAt(Address address) {
  std::optional<Variable> symbol;
  __glibcxx_backtrace_syminfo(state_, address, StoreSymbol, IgnoreError, &symbol);
  return symbol;
}

std::vector<SourceFrame> Symbolizer::Resolve(const std::vector<Address>& return_addresses) {
  const std::vector<LoadedObject> loaded = LoadedObjects();
  const std::lock_guard lock(mutex_);
  std::vector<SourceFrame> frames;
  for (const Address return_address : return_addresses) {
    const Address pc = return_address - 1;  // The return address may lie on the next line.
    const LoadedObject* object = Cover(pc, loaded);
    if (object == nullptr) {
      frames.push_back({.offset = pc});
      continue;
    }
    const size_t first = frames.size();
    __glibcxx_backtrace_pcinfo(state_, pc, AppendFrame, IgnoreError, &frames);
    if (frames.size() == first) frames.emplace_back();
    if (frames.back().function.empty()) {
      if (const auto symbol = SymbolAt(pc)) frames.back().function = FunctionName(symbol->name);
    }
    for (size_t i = first; i < frames.size(); ++i) {
      frames[i].library = PathOf(*object);
      frames[i].offset = pc - object->bias;
    }
  }
  return frames;
}

std::optional<Variable> Symbolizer::VariableAt(Address address) {
  const std::vector<LoadedObject> loaded = LoadedObjects();
  const std::lock_guard lock(mutex_);
  return Cover(address, loaded) != nullptr ? SymbolAt(address) : std::nullopt;
}

}  // namespace cuvet
