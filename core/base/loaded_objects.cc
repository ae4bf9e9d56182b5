#include "core/base/loaded_objects.h"

#include <algorithm>
#include <span>

namespace cuvet {

std::vector<LoadedObject> LoadedObjects() {
  std::vector<LoadedObject> objects;
  VisitObjects([&](const dl_phdr_info& info) {
    LoadedObject object{.path = info.dlpi_name != nullptr ? info.dlpi_name : "",
                        .bias = info.dlpi_addr,
                        .begin = UINTPTR_MAX,
                        .order = objects.size()};
    for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      object.begin = std::min(object.begin, object.bias + segment.p_vaddr);
      object.end = std::max(object.end, object.bias + segment.p_vaddr + segment.p_memsz);
    }
    objects.push_back(std::move(object));
    return false;
  });
  return objects;
}

std::optional<LoadedObject> ObjectAt(Address address) {
  for (LoadedObject& object : LoadedObjects()) {
    if (object.Contains(address)) return std::move(object);
  }
  return std::nullopt;
}

void internal::CountUnloads() {
  // The loader's own count does not always grow if there are several namespaces.
  static constinit std::atomic<uint64_t> last_seen = 0;
  VisitObjects([](const dl_phdr_info& info) {
    if (last_seen.exchange(info.dlpi_subs) != info.dlpi_subs) ++unloads.count;
    return true;
  });
}

int CloseLibrary(int (*real_dlclose)(void*), void* handle) {
  ++internal::unloads.in_progress;
  const int result = real_dlclose(handle);
  internal::CountUnloads();
  --internal::unloads.in_progress;
  return result;
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace cuvet
