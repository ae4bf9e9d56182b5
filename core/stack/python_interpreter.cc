#include "core/stack/python_interpreter.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/exported_symbols.h"
#include "core/base/host_memory.h"
#include "core/base/loaded_objects.h"
#include "core/stack/python_code_watch.h"
#include "core/stack/raw_memory.h"

namespace cuvet {
namespace {

// No lock guards these, so a forked child cannot inherit one that is held. Threads that search at
// once come to the same answer.
constinit std::atomic<uint64_t> loader_changes_without_python = 0;
constinit std::atomic<uint32_t> unreadable_version = 0;

struct Search {
  bool is_settled = true;  // False if Python is loaded but has not started yet.
  std::optional<PythonInterpreter> interpreter;
};

// As PY_VERSION_HEX, or zero.
uint32_t RunningVersion() {
  if (const auto version = FindExportedSymbol("Py_Version"))
    return Peek<uint32_t>(version->address);
  const auto describe = FindExportedSymbol("Py_GetVersion");
  if (!describe) return 0;
  const std::vector<std::string_view> parts =
      absl::StrSplit(reinterpret_cast<const char* (*)()>(describe->address)(), '.');
  uint32_t major = 0;
  uint32_t minor = 0;
  const bool is_valid =
      parts.size() > 2 && absl::SimpleAtoi(parts[0], &major) && absl::SimpleAtoi(parts[1], &minor);
  constexpr uint32_t kFinal = 0xf0;
  return is_valid ? major << 24 | minor << 16 | kFinal : 0;
}

const PythonLayout* LayoutOf(uint32_t version, size_t object_size, size_t code_size) {
  // Layouts still change between a version's alphas and betas.
  constexpr uint32_t kCandidate = 0xc0;
  if (version >> 24 != 3 || (version & 0xf0) < kCandidate) return nullptr;
  const auto* layout = std::ranges::find_if(kPythonLayouts, [&](const PythonLayout& known) {
    return known.minor == (version >> 16 & 0xff) && known.object_size == object_size &&
           known.code_size == code_size;
  });
  return layout != std::end(kPythonLayouts) ? layout : nullptr;
}

// Leaves another tool's destructor alone: it may already chain to PythonCodeWatch's.
void WatchCodeUnlessOthersDo(const PythonInterpreter& python) {
  const auto library = ObjectAt(reinterpret_cast<Address>(python.this_thread));
  if (library && library->Contains(Peek(python.code_destructor))) {
    PythonCodeWatch::Install(python.code_destructor);
  }
}

Search SearchLibraries() {
  const auto this_thread = FindExportedSymbol("PyGILState_GetThisThreadState");
  if (!this_thread) return {};
  const auto code_type = FindExportedSymbol("PyCode_Type");
  const auto none = FindExportedSymbol("_Py_NoneStruct");  // A bare PyObject.
  if (!code_type || !none || none->size + kPythonTypeFlags >= code_type->size) return {};

  // Until Python has started, another thread may still be relocating its library.
  const Address type = code_type->address + none->size;
  if ((Peek(type + kPythonTypeFlags) & kPythonTypeIsReady) == 0) return {.is_settled = false};
  const uint32_t version = RunningVersion();
  if (version == 0) return {.is_settled = false};

  const auto runtime = FindExportedSymbol("_PyRuntime");
  const PythonLayout* layout = LayoutOf(version, none->size, Peek(type + kPythonTypeBasicSize));
  if (layout == nullptr || !runtime) {
    unreadable_version = version;
    return {};
  }
  PythonInterpreter python;
  python.layout = *layout;
  python.may_be_unloaded = this_thread->may_be_unloaded;
  python.this_thread = reinterpret_cast<Address (*)()>(this_thread->address);
  python.finalizing = runtime->address + layout->runtime_finalizing;
  if (layout->minor >= 13) python.finalizing = runtime->address + Peek(python.finalizing);
  python.code_type = code_type->address;
  python.code_destructor = type + kPythonTypeDealloc;
  WatchCodeUnlessOthersDo(python);
  python.seen_destructor = Peek(python.code_destructor);
  return {.interpreter = python};
}

}  // namespace

bool PythonInterpreter::IsStillLoaded() const {
  return IsReadable(code_destructor) && Peek(code_destructor) == seen_destructor;
}

const PythonInterpreter* PythonInterpreter::Find() {
  const PythonInterpreter* known = known_.load();
  if (known != nullptr && (!known->may_be_unloaded || known->IsStillLoaded())) return known;
  if (known_.compare_exchange_strong(known, nullptr)) known = nullptr;
  if (known != nullptr) return known;
  const uint64_t changes = LoaderChanges();
  if (changes == loader_changes_without_python.load()) return nullptr;
  const auto [is_settled, found] = SearchLibraries();
  if (!found) {
    if (is_settled) loader_changes_without_python = changes;
    return nullptr;
  }
  // The previous PythonInterpreter is never freed, since other threads may be reading it.
  const auto* fresh = new PythonInterpreter(*found);
  if (known_.compare_exchange_strong(known, fresh)) return fresh;
  delete fresh;
  return known;
}

std::string PythonInterpreter::Problem() {
  const uint32_t version = unreadable_version.load();
  if (version == 0) return "";
  return absl::StrCat("Python frames: cuvet cannot read this build of Python ", version >> 24, ".",
                      version >> 16 & 0xff, "; it knows the releases of CPython 3.",
                      std::begin(kPythonLayouts)->minor, " to 3.",
                      std::rbegin(kPythonLayouts)->minor);
}

}  // namespace cuvet
