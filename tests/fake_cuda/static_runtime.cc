// As in libcudart_static.a, the public functions lie between internal ones with such names, and the
// runtime imports these three functions.
#include <dlfcn.h>
#include <sys/shm.h>
#include <sys/stat.h>

extern "C" void libcudart_static_first(bool calls) {
  if (calls) mkfifo(static_cast<char*>(dlvsym(shmat(-1, nullptr, 0), "", "")), 0);
}
[[gnu::constructor]] static void KeepImports() {
  const volatile bool calls = false;
  libcudart_static_first(calls);
}

#include "tests/fake_cuda/runtime/exports.cc"

// In CUDA 12.1 this is nothing but a jump, with no room for a patch.
extern "C" [[gnu::naked, gnu::patchable_function_entry(0)]] void __cudaLaunchKernel_ptsz() {
  asm("%{disp32%} jmp __cudaLaunchKernel" :);
}

extern "C" void libcudart_static_last() {}
