// Starts the driver as a static runtime would, but its cudaMalloc is its own.
#include <dlfcn.h>

#include <cstdio>

extern "C" [[gnu::patchable_function_entry(5), gnu::aligned(16)]] int cudaMalloc(void**, size_t) {
  return 0;
}

int main() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const int started = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0);
  printf("cuInit=%d cudaMalloc=%d first_byte=%x\n", started, cudaMalloc(nullptr, 1),
         *reinterpret_cast<const unsigned char*>(cudaMalloc));
}
