// Answers dlopen in the driver's place, as Nsight Compute does: dlsym finds this library's
// functions, and cuGetProcAddress the driver's own.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <string_view>

namespace {

void* Open(const char* path, int flags) {
  return reinterpret_cast<decltype(&Open)>(dlvsym(RTLD_NEXT, "dlopen", "GLIBC_2.2.5"))(path, flags);
}

template <typename Function>
Function* InDriver(Function*, const char* name) {
  std::printf("saw %s\n", name);
  return reinterpret_cast<Function*>(dlsym(Open("libcuda.so.1", RTLD_NOW), name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cuGetProcAddress_v2(const char* name, void** result, int version, uint64_t flags,
                                   void* found) {
  return InDriver(cuGetProcAddress_v2, "cuGetProcAddress_v2")(name, result, version, flags, found);
}

extern "C" int cuMemAlloc_v2(uint64_t* result, size_t bytes) {
  return InDriver(cuMemAlloc_v2, "cuMemAlloc_v2")(result, bytes);
}

extern "C" void* dlopen(const char* path, int flags) noexcept {
  const bool is_driver = path != nullptr && std::string_view(path).starts_with("libcuda.so");
  return Open(is_driver ? "libstand_in.so" : path, flags);
}
// NOLINTEND(readability-identifier-naming)
