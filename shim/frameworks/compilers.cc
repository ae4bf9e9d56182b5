#include "shim/frameworks/compilers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/exported_symbols.h"
#include "core/ptx/code_cache.h"
#include "core/stack/frameworks.h"
#include "shim/process.h"
#include "shim/static_runtime/patch/instructions.h"
#include "shim/static_runtime/patch/object_file.h"
#include "shim/static_runtime/patch/redirect.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// nvrtcCompileProgram and nvJitLinkCreate both take a pointer, and then their options.
using TakeOptions = int(void* subject, int count, const char* const* options);

bool AsksForLines(const char* option) {
  constexpr std::string_view kOptions[] = {"-lineinfo", "--generate-line-info", "-G",
                                           "--device-debug", "-g"};
  return option != nullptr && std::ranges::count(kOptions, option) != 0;
}

// These keep caches of their own, and their kernels are not the user's.
bool IsLibraryWithOwnKernels(Address caller) {
  const std::string_view framework = FrameworkAt(caller);
  return IsNvidiaLibrary(framework) || framework == "torch";
}

int AddLineInformation(void* subject, int count, const char* const* options) {
  auto* original = reinterpret_cast<TakeOptions*>(redirected_call->original);
  const auto caller = reinterpret_cast<Address>(__builtin_return_address(0));
  std::vector<const char*> extended;
  RunInternal([&] {
    if (count < 0 || (count != 0 && options == nullptr) || IsLibraryWithOwnKernels(caller)) return;
    const std::span given(options, count);
    if (std::ranges::any_of(given, AsksForLines)) return;
    extended.assign(given.begin(), given.end());
    extended.push_back("-lineinfo");
  });
  return extended.empty() ? original(subject, count, options)
                          : original(subject, static_cast<int>(extended.size()), extended.data());
}

constexpr std::string_view kXlaFlag = "xla_gpu_generate_line_info";

// Stands in for getenv within JAX. The environment itself stays as it is, since an older XLA in
// this or a child process would abort on a flag that it does not know.
const char* GetEnvironmentForXla(const char* name) {
  const char* value = std::getenv(name);
  if (std::string_view(name) != "XLA_FLAGS") return value;
  RunInternal([&] {
    const std::string_view flags = absl::StripAsciiWhitespace(absl::NullSafeStringView(value));
    // Anything but flags is the name of a file.
    if ((flags.empty() || flags.starts_with('-')) && !absl::StrContains(flags, kXlaFlag))
      value = strdup(absl::StrCat("--", kXlaFlag, " ", flags).c_str());
  });
  return value;
}

bool MayHookCompilers() {
  const Options options = OptionsFromEnvironment();
  return options.bounds && options.patch;
}

}  // namespace

void HookCompilerIn(const LoadedObject& object) {
  const std::string_view file = BaseName(object.path);
  if (file == "libjax_common.so" && MayHookCompilers() && ObjectFile(object).Mentions(kXlaFlag))
    FindImportSlot(object.begin, "getenv").Redirect(reinterpret_cast<void*>(&GetEnvironmentForXla));
  const bool is_linker = file.starts_with("libnvJitLink.");
  if ((!is_linker && !file.starts_with("libnvrtc.")) || !MayHookCompilers()) return;
  const ExportedSymbol symbol =
      FindDefinitionIn(object, is_linker ? "nvJitLinkCreate" : "nvrtcCompileProgram");
  if (symbol.address == 0) return;
  std::string_view code(reinterpret_cast<const char*>(symbol.address), symbol.size);
  // nvJitLink exports a name for each version. Each is only a jump to one function, which has no
  // symbol to give its size.
  if (const std::optional<Address> target = JumpTarget(code)) {
    if (!object.Contains(*target)) return;
    code = {reinterpret_cast<const char*>(*target), kPrologueBytes};
  }
  const Redirection redirection = {code, reinterpret_cast<void*>(&AddLineInformation), nullptr};
  Redirect({&redirection, 1});
}

void SeparateKernelCaches() {
  for (const auto& [variable, name] :
       {std::pair("CUPY_CACHE_DIR", "cupy"), {"NUMBA_CACHE_DIR", "numba"}}) {
    const std::string folder = ptx::CodeCache::DefaultFolder(name);
    if (!folder.empty()) setenv(variable, folder.c_str(), /*replace=*/1);
  }
}

}  // namespace cuvet
