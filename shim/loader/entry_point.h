#ifndef CUVET_SHIM_LOADER_ENTRY_POINT_H_
#define CUVET_SHIM_LOADER_ENTRY_POINT_H_

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/loaded_objects.h"
#include "core/base/processor.h"
#include "core/operations/call.h"

namespace cuvet {

enum class Library : uint8_t { kDriver, kRuntime, kCupti, kTorch, kC10, kCublas, kCufft, kNccl };

// One interposed symbol. It is constant-initialised, as dlsym may be called before any constructor.
struct EntryPoint {
  // The real function for the callers in one range of addresses.
  struct Binding {
    Address begin;
    Address end;
    void* target;
    // The UnloadCount() at which this binding was last verified. The driver's have UINT64_MAX.
    mutable std::atomic<uint64_t> unloads;
    const Binding* next;
  };

  // Hooks for this function in a static runtime, which may reject a call before the driver sees it.
  struct StaticHooks {
    // Returns the hook to which the patched function jumps.
    void* (*hook)() = nullptr;
    // The CUPTI callback, if patching failed. `status` is empty on entry, and set on return.
    void (*check)(const void* parameters, Call& call, std::optional<Status> status) = nullptr;
    bool is_optional = false;  // Only a note depends on it.
    bool is_launch = false;
  };

  constexpr EntryPoint(const char* symbol, const char* version, Library library, void* (*wrapper)(),
                       StaticHooks static_hooks, RuleSet dependent_rules)
      : symbol(symbol),
        name(symbol),
        version(version),
        library(library),
        per_thread_default_stream(name.ends_with("_ptds") || name.ends_with("_ptsz")),
        wrapper(wrapper),
        static_hooks(static_hooks),
        dependent_rules(dependent_rules) {}

  [[gnu::always_inline]] bool Serves(const Binding& binding, Address caller) const {
    return caller - binding.begin < binding.end - binding.begin &&
           binding.unloads.load() >= UnloadCount();
  }

  // For a function of the runtime, whose version is such as "libcudart.so.12".
  int runtime_major() const { return std::atoi(version + std::strlen("libcudart.so.")); }

  const char* const symbol;
  const std::string_view name;  // `symbol` as a string_view.
  const char* const version;    // Null if the export has none.
  const Library library;
  const bool per_thread_default_stream;
  void* (*const wrapper)();  // Returns the wrapper that look-ups get for `looked_up`.
  const StaticHooks static_hooks;
  const RuleSet dependent_rules;  // From RulesThatDependOn.

  std::atomic<void*> looked_up = nullptr;
  std::atomic<const Binding*> bindings = nullptr;  // The export's targets, by caller.
  std::atomic<void*> global = nullptr;             // See NoteGlobalDefinition.
  std::atomic<bool> is_global_known = false;
  std::atomic<bool> is_awaited = false;             // See NoteImportOf.
  std::atomic<bool> has_unknown_successor = false;  // See unknown_versions.h.
};

// All entry points, as listed in shim/intercept/entry_points.inc.
std::span<EntryPoint* const> EntryPoints();

inline Call CallOf(const EntryPoint& entry, Frame origin) {
  return {.api = entry.name,
          .origin = origin,
          .level = entry.library == Library::kDriver ? Level::kDriver : Level::kRuntime,
          .per_thread_default_stream = entry.per_thread_default_stream};
}

}  // namespace cuvet

#endif  // CUVET_SHIM_LOADER_ENTRY_POINT_H_
