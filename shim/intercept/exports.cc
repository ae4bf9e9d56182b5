// Expands entry_points.inc twice: into the exported symbols, and into the list of EntryPoints.
#include "shim/intercept/dependent_rules.h"
#include "shim/intercept/hook.h"
#include "shim/libraries/cublas.h"
#include "shim/libraries/cufft.h"
#include "shim/libraries/nccl.h"
#include "shim/loader/cuda_api.h"
#include "shim/translate/code.h"
#include "shim/translate/driver_copy.h"
#include "shim/translate/graph.h"
#include "shim/translate/handles.h"
#include "shim/translate/launch.h"
#include "shim/translate/memory.h"
#include "shim/translate/prefetch.h"
#include "shim/translate/runtime_copy.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define VERSION_11 "libcudart.so.11.0"
#define VERSION_12 "libcudart.so.12"
#define VERSION_13 "libcudart.so.13"

#define DRIVER_AS(name, type, ...) UNVERSIONED(Hook, name, kDriver, type, __VA_ARGS__)
#define DRIVER(name, ...) DRIVER_AS(name, decltype(::name), __VA_ARGS__)
#define DRIVER_PTDS(name, ...) \
  DRIVER(name, __VA_ARGS__) DRIVER_AS(name##_ptds, decltype(::name), __VA_ARGS__)
#define DRIVER_PTSZ(name, ...) \
  DRIVER(name, __VA_ARGS__) DRIVER_AS(name##_ptsz, decltype(::name), __VA_ARGS__)
#define PROFILER(name) UNVERSIONED(Hook, name, kCupti, ProfilerFunction, As<ProfilerRequest>)
#define LIBRARY(library, name, ...) \
  UNVERSIONED(LibraryHook, name, library, decltype(::name), __VA_ARGS__)
#define BLAS(name, translator) \
  LIBRARY(kCublas, name, blas::translator) LIBRARY(kCublas, name##_64, blas::translator)
#define BLAS_OVERLOADED(name, translator)                                            \
  UNVERSIONED(LibraryHook, name, kCublas, blas::Narrow<decltype(::name##_64)>::Type, \
              blas::translator)                                                      \
  LIBRARY(kCublas, name##_64, blas::translator)
#define BLAS_SDCZ(rest, translator) \
  BLAS(cublasS##rest, translator)   \
  BLAS(cublasD##rest, translator) BLAS(cublasC##rest, translator) BLAS(cublasZ##rest, translator)
#define RUNTIME_IN_PTSZ(major, name, ...) \
  RUNTIME_IN(major, name, __VA_ARGS__) RUNTIME_IN(major, name##_ptsz, __VA_ARGS__)
#define RUNTIME_AS(name, ...)       \
  RUNTIME_IN(11, name, __VA_ARGS__) \
  RUNTIME_IN(12, name, __VA_ARGS__) RUNTIME_IN(13, name, __VA_ARGS__)
#define RUNTIME(name, ...) RUNTIME_AS(name, decltype(::name), __VA_ARGS__)
#define RUNTIME_PTDS(name, ...) \
  RUNTIME(name, __VA_ARGS__) RUNTIME_AS(name##_ptds, decltype(::name), __VA_ARGS__)
#define RUNTIME_PTSZ(name, ...) \
  RUNTIME(name, __VA_ARGS__) RUNTIME_AS(name##_ptsz, decltype(::name), __VA_ARGS__)

// C++ cannot define a function from its type alone, so each export is a jump to its Hook.
#define DEFINE(Hook, id, symbol, name, version, library, ...)                            \
  constinit EntryPoint entry_##id(name, version, Library::library,                       \
                                  Hook<__VA_ARGS__>::Wrapper<entry_##id>,                \
                                  Hook<__VA_ARGS__>::StaticHooksFor<Library::library>(), \
                                  RulesThatDependOn<Hook<__VA_ARGS__>::Op>());           \
  [[gnu::used]] constexpr auto* slot_##id asm("slot_" #id) =                             \
      Hook<__VA_ARGS__>::Exported<entry_##id>;                                           \
  CUVET_DEFINE_JUMP(symbol, "slot_" #id);

namespace cuvet::translate {
namespace {

// The hooked CUPTI functions take at most four arguments, all of them pointers.
using ProfilerFunction = int(void*, void*, void*, void*);

constexpr auto GetProcAddress = [](const char* name, void** result, int cuda_version, auto...) {
  return ProcAddressRequest{name, result, cuda_version};
};
constexpr auto Initialise = As<InitRequest>;
constexpr auto IfItFails = As<FailureOnly<false>>;
constexpr auto Asks = As<FailureOnly<true>>;

#define UNVERSIONED(Hook, name, library, ...) \
  DEFINE(Hook, name, #name, #name, nullptr, library, __VA_ARGS__)
// No symbol version is the default one, so an unversioned look-up (dlsym) finds the real function.
#define RUNTIME_IN(major, name, ...)                                                            \
  DEFINE(Hook, v##major##name, "v" #major #name, #name, VERSION_##major, kRuntime, __VA_ARGS__) \
  asm(".symver v" #major #name ", " #name "@" VERSION_##major ", remove");
#include "shim/intercept/entry_points.inc"
#undef RUNTIME_IN
#undef UNVERSIONED

constexpr EntryPoint* kEntryPoints[] = {
#define UNVERSIONED(Hook, name, ...) &entry_##name,
#define RUNTIME_IN(major, name, ...) &entry_v##major##name,
#include "shim/intercept/entry_points.inc"
};

}  // namespace
}  // namespace cuvet::translate

std::span<cuvet::EntryPoint* const> cuvet::EntryPoints() { return translate::kEntryPoints; }

// Called by this release's pytest plug-in after each part of a test. Not a public interface.
// Returns what Layer::OnTestEnd does.
extern "C" [[gnu::visibility("default")]] uint64_t CuvetEndTestPhase() {
  uint64_t failures = 0;
  if (cuvet::Layer* layer = cuvet::internal::layer.load())
    cuvet::RunInternal([&] { failures = layer->OnTestEnd(); });
  ++cuvet::print_period;
  return failures;
}

// Lets this release's benchmarks time steps with and without cuvet's work in one process. Not a
// public interface.
extern "C" [[gnu::visibility("default")]] void CuvetSkipThisThread(bool skips) {
  cuvet::thread_scope.is_busy = skips;
}
