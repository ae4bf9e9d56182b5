// Calls the driver without linking to it, as the library that needs this one does.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

void FreeBoth(CUdeviceptr first, CUdeviceptr second) {
  auto* looked_up = reinterpret_cast<decltype(&cuMemFree)>(dlsym(RTLD_DEFAULT, "cuMemFree_v2"));
  printf("imported=%d\n", cuMemFree(first));
  printf("looked_up=%d\n", looked_up != nullptr ? looked_up(second) : -1);
}
