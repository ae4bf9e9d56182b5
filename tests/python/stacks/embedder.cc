// Uses CUDA, then loads Python, runs a script and unloads it, twice. Each step frees a block twice.
// Usage: embedder LIBPYTHON SCRIPT
#include <dlfcn.h>

#include <cstddef>

template <typename... Arguments>
static int Call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

static void* cuda;

static void FreeTwice() {
  void* block = nullptr;
  Call(cuda, "cuMemAlloc_v2", &block, size_t{64});
  for (int i = 0; i < 2; ++i) Call(cuda, "cuMemFree_v2", block);
}

int main(int argc, char** argv) {
  void* context = nullptr;
  cuda = dlopen("libcuda.so.1", RTLD_NOW);
  if (argc != 3 || cuda == nullptr) return 1;
  Call(cuda, "cuInit", 0);
  Call(cuda, "cuDevicePrimaryCtxRetain", &context, 0);
  Call(cuda, "cuCtxSetCurrent", context);
  for (int round = 0; round < 2; ++round) {
    FreeTwice();
    void* python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    if (python == nullptr) return 2;
    FreeTwice();
    Call(python, "Py_Initialize");
    // The first script loads no extension module, which would keep the library from unloading.
    if (Call(python, "PyRun_SimpleString", round == 0 ? "pass" : argv[2]) != 0) return 3;
    FreeTwice();
    Call(python, "Py_Finalize");
    FreeTwice();
    dlclose(python);
  }
  FreeTwice();
  return 0;
}
