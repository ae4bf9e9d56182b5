// Another tool that interposes CUDA, and prints the calls that it sees. With HOOKS_LOOKUPS it also
// wraps dlsym and cuGetProcAddress, as tools that share GPUs out do.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <string_view>

namespace {

using Dlsym = void*(void*, const char*);

[[maybe_unused]] Dlsym* RealDlsym() {
  return reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
}

template <typename Function>
Function* Next(Function*, const char* name) {
#ifdef HOOKS_LOOKUPS
  void* driver =
      std::string_view(name).starts_with("cuda") ? RTLD_NEXT : dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(RealDlsym()(driver, name));
#else
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
#endif
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cudaMalloc(void** result, size_t bytes) {
  std::puts("saw cudaMalloc");
  return Next(cudaMalloc, "cudaMalloc")(result, bytes);
}

extern "C" int cuMemAlloc_v2(uint64_t* result, size_t bytes) {
  std::puts("saw cuMemAlloc");
  return Next(cuMemAlloc_v2, "cuMemAlloc_v2")(result, bytes);
}

#ifdef HOOKS_LOOKUPS
extern "C" int cuGetProcAddress_v2(const char* name, void** result, int version, uint64_t flags,
                                   void* found) {
  const int status =
      Next(cuGetProcAddress_v2, "cuGetProcAddress_v2")(name, result, version, flags, found);
  if (name == std::string_view("cuMemAlloc")) *result = reinterpret_cast<void*>(cuMemAlloc_v2);
  if (name == std::string_view("cuGetProcAddress") && version >= 12000) {
    *result = reinterpret_cast<void*>(cuGetProcAddress_v2);
  }
  return status;
}

extern "C" void* dlsym(void* handle, const char* name) {
  if (name == std::string_view("cuMemAlloc_v2")) return reinterpret_cast<void*>(cuMemAlloc_v2);
  if (name == std::string_view("cuGetProcAddress_v2"))
    return reinterpret_cast<void*>(cuGetProcAddress_v2);
  return RealDlsym()(handle, name);
}
#endif
// NOLINTEND(readability-identifier-naming)
