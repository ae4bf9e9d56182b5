#include "shim/static_runtime/static_runtime.h"

#include <algorithm>
#include <vector>

#include "core/base/no_cancellation.h"
#include "core/base/settings.h"
#include "core/options/options.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/static_runtime/patch/instructions.h"
#include "shim/static_runtime/patch/object_file.h"
#include "shim/static_runtime/patch/redirect.h"
#include "shim/static_runtime/runtime_symbols.h"
#include "shim/thread_ids.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// Libraries to skip. A shared runtime is interposed instead, and libffi calls the driver directly.
// The rest call their static runtime only with arguments of their own, never with the user's.
constexpr std::string_view kWithoutUsersRuntime[] = {
    "libcudart",   "libffi",      "libcublas",   "libcudnn",  "libcufft",
    "libcurand",   "libcusolver", "libcusparse", "libcufile", "libcupti",
    "libcutensor", "libnccl",     "libnpp",      "libnv",     "xla_cuda_plugin"};

struct RuntimeFunction {
  const EntryPoint* entry;
  ObjectFile::Code code;
};

// The functions whose calls the driver may never see. Empty if any is outside read-only code.
std::vector<RuntimeFunction> FunctionsToWatch(const ObjectFile& file,
                                              const RuntimeSymbols& runtime) {
  // Asking the runtime for its version would initialise it. CUDA 12's signatures cover CUDA 11's.
  const int major = runtime.contains("cudaMemPrefetchBatchAsync") ? 13 : 12;
  std::vector<RuntimeFunction> functions;
  for (const EntryPoint* entry : EntryPoints()) {
    if (entry->static_hooks.hook == nullptr || entry->runtime_major() != major) continue;
    // From CUDA 13 on, the driver sees every launch.
    if (entry->static_hooks.is_launch && major >= 13) continue;
    const auto symbol = runtime.find(entry->name);
    if (symbol == runtime.end()) continue;
    const std::optional<ObjectFile::Code> code = file.CodeOf(symbol->second);
    if (entry->static_hooks.is_optional && !(code && PlaceForJump(code->on_disk))) continue;
    if (!code) return {};
    functions.push_back({entry, *code});
  }
  // In some releases, one is only a jump to another, whose hook then sees its calls.
  std::vector<Address> starts(functions.size());
  std::ranges::transform(functions, starts.begin(), [](const RuntimeFunction& function) {
    return reinterpret_cast<Address>(function.code.loaded.data());
  });
  std::erase_if(functions, [&](const RuntimeFunction& function) {
    return std::ranges::count(starts, JumpTarget(function.code.loaded).value_or(0)) != 0;
  });
  return functions;
}

bool HasThreadLocals(const LoadedObject& object) {
  return std::ranges::count(SegmentsOf(object), PT_TLS, &Elf64_Phdr::p_type) != 0;
}

// True if the file does not link libcudart, and either nvcc built it or its imports say so.
bool LooksLikeItHoldsRuntime(const LoadedObject& object, const ObjectFile& file) {
  const auto is_runtime = [](const std::string& name) { return name.starts_with("libcudart"); };
  return file.elf() && std::ranges::none_of(LibrariesNeededBy(object.begin), is_runtime) &&
         (file.elf()->FindSection(".nvFatBinSegment") || ImportsLikeRuntime(object.begin));
}

}  // namespace

bool ImportsLikeRuntime(Address object) {
  // Each release from CUDA 11 to 13 uses all of these, and little else does.
  constexpr std::string_view kImports[] = {"dlvsym", "mkfifo", "shmat"};
  ptrdiff_t found = 0;
  ForEachImport(object,
                [&](std::string_view name, bool) { found += std::ranges::count(kImports, name); });
  return found >= std::ssize(kImports);
}

// Every process runs this, so the cheapest tests come first. A runtime that they miss is checked
// at the driver level.
void RedirectRuntimeIn(const LoadedObject& object, bool may_be_running) {
  if (IsInCuvet(reinterpret_cast<void*>(object.begin))) return;
  if (!HasThreadLocals(object) || !MayHoldUsersRuntime(object)) return;
  const ObjectFile file(object);
  if (!LooksLikeItHoldsRuntime(object, file) || !OptionsFromEnvironment().patch) return;
  if (may_be_running && ThreadIds().size() != 1) return;
  std::vector<Redirection> redirections;
  for (const auto& [entry, code] : FunctionsToWatch(file, FindRuntime(object, file))) {
    // Give up if the code has a breakpoint or another tool's patch, or the file was rebuilt.
    if (code.loaded != code.on_disk) return;
    redirections.push_back({code.loaded, entry->static_hooks.hook(), entry});
  }
  Redirect(redirections);
}

bool MayHoldUsersRuntime(const LoadedObject& object) {
  const std::string_view path = object.path;
  const std::string_view folder = BaseName(path.substr(0, path.rfind('/')));
  if (folder.starts_with("jax_cuda") && folder.ends_with("_plugin")) return false;
  return std::ranges::none_of(kWithoutUsersRuntime, [&](std::string_view name) {
    return BaseName(path).starts_with(name);
  });
}

bool HasUnwatchedRuntime(const LoadedObject& object) {
  const ObjectFile file(object);
  if (!file.elf()) return true;
  const RuntimeSymbols runtime = FindRuntime(object, file);
  if (runtime.empty()) return MentionsRuntime(file);
  // Inspect the code instead of keeping a list: an object may be reloaded at the same address.
  return std::ranges::none_of(FunctionsToWatch(file, runtime), [](const RuntimeFunction& function) {
    return IsRedirected(function.code.loaded);
  });
}

}  // namespace cuvet
