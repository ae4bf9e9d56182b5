// Overruns a buffer as ctypes would, having linked no CUDA library.
// Usage: dlsym_client libcuda.so.1|libcudart.so.N
// Given `deepbind` after a runtime, it opens that as Julia would, and only counts the devices.
#include <dlfcn.h>

#include <cstdio>
#include <string_view>

namespace {

void* library = nullptr;

template <typename... Arguments>
int Call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

}  // namespace

int main(int argc, char** argv) {
  if (int count = 0; argc > 2) {
    library = dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND);
    printf("%d\n", Call("cudaGetDeviceCount", &count));
    return 0;
  }
  library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  void* buffer = nullptr;
  if (std::string_view(argv[1]).ends_with("libcuda.so.1")) {
    void* context = nullptr;
    Call("cuInit", 0);
    Call("cuDevicePrimaryCtxRetain", &context, 0);
    Call("cuCtxSetCurrent", context);
    Call("cuMemAlloc_v2", &buffer, size_t{64});
    printf("%d\n", Call("cuMemsetD8_v2", buffer, 0, size_t{65}));
  } else {
    Call("cudaMalloc", &buffer, size_t{64});
    printf("%d\n", Call("cudaMemset", buffer, 0, size_t{65}));
  }
}
