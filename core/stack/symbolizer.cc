#include "core/stack/symbolizer.h"

#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "backtrace.h"
#include "core/base/mapped_file.h"
#include "core/base/text.h"
#include "core/base/thread_stack.h"
#include "core/stack/fork_gate.h"
#include "core/stack/frameworks.h"

extern "C" {
using VisitObject = int (*)(dl_phdr_info*, size_t, void*);
int __real_dl_iterate_phdr(VisitObject visit, void* data);
}

namespace cuvet {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_reading_one_file = false;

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

std::optional<Variable> SymbolAt(backtrace_state* tables, Address offset) {
  std::optional<Variable> symbol;
  backtrace_syminfo(tables, offset, StoreSymbol, IgnoreError, &symbol);
  return symbol;
}

void AppendFramesAt(backtrace_state* tables, Address offset, std::vector<SourceFrame>& frames) {
  const size_t first = frames.size();
  if (tables != nullptr) {
    backtrace_pcinfo(tables, offset, AppendFrame, IgnoreError, &frames);
  }
  if (frames.size() == first) frames.emplace_back();
  if (tables == nullptr || !frames.back().function.empty()) return;
  if (const auto symbol = SymbolAt(tables, offset)) {
    frames.back().function = FunctionName(symbol->name);
  }
}

constexpr size_t kLongestSourceText = 120;
// Inductor's comment may be followed by a few lines that prepare the call, such as its stream.
constexpr int kMostLinesFromComment = 4;

}  // namespace

// libbacktrace treats the file that it is given as the program, and then reads every loaded library
// too. The linker redirects its call of dl_iterate_phdr here, which lists only that file, at
// address zero. So each file is read only when a stack needs it, even after it has been unloaded.
extern "C" [[gnu::visibility("hidden")]] int __wrap_dl_iterate_phdr(VisitObject visit, void* data) {
  const NoFork no_fork;  // All of cuvet's calls come here.
  if (!std::exchange(is_reading_one_file, false)) return __real_dl_iterate_phdr(visit, data);
  dl_phdr_info program = {.dlpi_addr = 0, .dlpi_name = ""};
  return visit(&program, sizeof(program), data);
}

backtrace_state* Symbolizer::TablesOf(const LoadedObject& object) {
  const char* path = object.File();
  struct stat file = {};
  if (stat(path, &file) != 0) return nullptr;
  const auto [entry, is_new] = tables_.try_emplace(
      absl::StrCat(path, " ", file.st_ino, " ", file.st_mtim.tv_sec, " ", file.st_mtim.tv_nsec));
  if (is_new) {
    entry->second = backtrace_create_state(path, 0, IgnoreError, nullptr);
    is_reading_one_file = true;
    if (entry->second != nullptr) SymbolAt(entry->second, 0);  // The first lookup reads the file.
    is_reading_one_file = false;
  }
  return entry->second;
}

std::vector<SourceFrame> Symbolizer::Resolve(const std::vector<Address>& return_addresses,
                                             std::span<const LoadedObject* const> objects) {
  const std::lock_guard lock(mutex_);
  std::vector<SourceFrame> frames;
  WithLargeStack([&] {
    for (const Address return_address : return_addresses) {
      const Address pc = return_address - 1;  // The return address may lie on the next line.
      const auto found = std::ranges::find_if(
          objects, [&](const LoadedObject* candidate) { return candidate->Contains(pc); });
      if (found == objects.end()) {
        frames.push_back({.offset = pc});
        continue;
      }
      const LoadedObject* object = *found;
      const size_t first = frames.size();
      AppendFramesAt(TablesOf(*object), pc - object->bias, frames);
      for (size_t i = first; i < frames.size(); ++i) {
        frames[i].library = PathOf(*object);
        frames[i].offset = pc - object->bias;
      }
    }
  });
  return frames;
}

std::optional<Variable> Symbolizer::VariableAt(Address address) {
  const std::optional<LoadedObject> object = ObjectAt(address);
  if (!object) return std::nullopt;
  const std::lock_guard lock(mutex_);
  std::optional<Variable> variable;
  WithLargeStack([&] {
    if (backtrace_state* tables = TablesOf(*object))
      variable = SymbolAt(tables, address - object->bias);
  });
  if (variable) variable->address += object->bias;
  return variable;
}

void AddSourceText(SourceFrame& frame) {
  const MappedFile file(frame.file.c_str());
  const bool is_generated = IsInductorFile(frame.file);
  std::string operations;
  int number = 0;
  for (std::string_view line : absl::StrSplit(absl::StripPrefix(file.bytes(), "\ufeff"), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (++number == frame.line) {
      frame.source = operations.empty()
                         ? absl::StrCat(line.substr(0, kLongestSourceText),
                                        line.size() > kLongestSourceText ? "..." : "")
                         : operations;
      return;
    }
    if (!is_generated || number + kMostLinesFromComment < frame.line) continue;
    if (absl::ConsumePrefix(&line, "# Topologically Sorted Source Nodes: [")) {
      operations = absl::StrCat(
          "compiled from ", absl::StrReplaceAll(line, {{"], Original ATen: [", " ("}, {"]", ")"}}));
    } else if (absl::StrContains(line, ".run(") || line.starts_with("extern_kernels.")) {
      operations.clear();  // The comment was about this earlier call.
    }
  }
}

}  // namespace cuvet
