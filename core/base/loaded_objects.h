#ifndef CUVET_CORE_BASE_LOADED_OBJECTS_H_
#define CUVET_CORE_BASE_LOADED_OBJECTS_H_

#include <link.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {

// The program or one of its shared libraries.
struct LoadedObject {
  std::string path;  // Empty for the program.
  Address bias = 0;
  Address begin = 0;
  Address end = 0;
  size_t order = 0;  // The object's position in the load order.

  bool Contains(Address address) const { return address >= begin && address < end; }
  // A path by which the file can be opened.
  const char* File() const { return path.empty() ? "/proc/self/exe" : path.c_str(); }
};

// Calls `visit` on each loaded object, in the order of loading, until it returns true.
template <typename Visit>
void VisitObjects(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* info, size_t,
                     void* data) { return (*static_cast<Visit*>(data))(*info) ? 1 : 0; },
                  &visit);
}

// Unlike dladdr, these never wait for a dlopen that is running constructors.
std::vector<LoadedObject> LoadedObjects();
std::optional<LoadedObject> ObjectAt(Address address);

namespace internal {

struct alignas(kCacheLineBytes) Unloads {
  std::atomic<uint32_t> in_progress = 0;  // Calls of dlclose.
  std::atomic<uint64_t> count = 0;
};
inline constinit Unloads unloads;

// Increments unloads.count if the loader has unloaded anything since the last call.
void CountUnloads();

}  // namespace internal

// A counter that grows when a library is unloaded, before another can take its addresses. A cache
// keyed by code address is valid only while the counter stays the same.
[[gnu::always_inline]] inline uint64_t UnloadCount() {
  if (internal::unloads.in_progress.load() != 0) [[unlikely]] {
    internal::CountUnloads();
  }
  return internal::unloads.count.load();
}

// Calls `real_dlclose`, and keeps UnloadCount() right.
int CloseLibrary(int (*real_dlclose)(void*), void* handle);

std::string_view BaseName(std::string_view path);

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_LOADED_OBJECTS_H_
