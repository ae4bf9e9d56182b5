// Has a library of its own free its memory, and says what it finds of itself and of SIGSEGV.
#include <cuda.h>
#include <dlfcn.h>

#include <csignal>
#include <cstdio>

void FreeBoth(CUdeviceptr first, CUdeviceptr second);

int main() {
  CUcontext context = nullptr;
  CUdeviceptr first = 0;
  CUdeviceptr second = 0;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuMemAlloc(&first, 64);
  cuMemAlloc(&second, 64);
  FreeBoth(first, second);
  printf("finds_itself=%d\n", dlsym(RTLD_DEFAULT, "main") != nullptr);
  printf("was_default=%d\n", signal(SIGSEGV, SIG_DFL) == SIG_DFL);
}
