#ifndef CUVET_SHIM_LOADER_ENTRY_POINT_H_
#define CUVET_SHIM_LOADER_ENTRY_POINT_H_

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/processor.h"
#include "core/operations/call.h"

namespace cuvet {

enum class Library : uint8_t { kDriver, kRuntime, kCupti };

// One interposed symbol. These need no constructor, as dlsym may be called before any has run.
struct EntryPoint {
  // The real function for the callers in one range of addresses.
  struct Binding {
    Address begin;
    Address end;
    void* target;
    // The UnloadCount() at which this was last found to be right. The driver's always is.
    mutable std::atomic<uint64_t> unloads;
    const Binding* next;
  };

  // How a static runtime's calls of this function are seen, if the driver may not see them.
  struct Tap {
    // Returns what the function is redirected to.
    void* (*hook)() = nullptr;
    // Failing that, CUPTI calls this: before the function without a status, and after it with one.
    void (*check)(const void* parameters, Call& call, std::optional<Status> status) = nullptr;
    bool takes_stream = false;
    bool is_launch = false;
  };

  constexpr EntryPoint(const char* symbol, const char* version, Library library, void* (*wrapper)(),
                       Tap tap, uint64_t dependent_rules)
      : symbol(symbol),
        name(symbol),
        version(version),
        library(library),
        per_thread_default_stream(name.ends_with("_ptds") || name.ends_with("_ptsz")),
        wrapper(wrapper),
        tap(tap),
        dependent_rules(dependent_rules) {}

  // For a function of the runtime, whose version is such as "libcudart.so.12".
  int runtime_major() const { return std::atoi(version + std::strlen("libcudart.so.")); }

  const char* const symbol;
  const std::string_view name;  // The same, with its length.
  const char* const version;    // Null if the export has none.
  const Library library;
  const bool per_thread_default_stream;
  void* (*const wrapper)();  // Returns what a look-up hands out in place of `looked_up`.
  const Tap tap;
  const uint64_t dependent_rules;  // A bit for each.

  std::atomic<void*> looked_up = nullptr;
  std::atomic<const Binding*> bindings = nullptr;   // Of the export.
  std::atomic<bool> has_unknown_successor = false;  // See unknown_versions.h.
};

// Defined by the table in shim/intercept.
std::span<EntryPoint* const> EntryPoints();

inline Call CallOf(const EntryPoint& entry, Frame origin) {
  return {.api = entry.name,
          .origin = origin,
          .level = entry.library == Library::kDriver ? Level::kDriver : Level::kRuntime,
          .per_thread_default_stream = entry.per_thread_default_stream};
}

}  // namespace cuvet

#endif  // CUVET_SHIM_LOADER_ENTRY_POINT_H_
