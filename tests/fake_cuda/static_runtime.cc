// As in libcudart_static.a, the public functions lie between internal ones with such names, and the
// runtime imports shmat.
#include <sys/shm.h>

extern "C" void* libcudart_static_first() { return shmat(-1, nullptr, 0); }
[[gnu::constructor]] static void KeepImport() { libcudart_static_first(); }

#include "tests/fake_cuda/runtime/exports.cc"

extern "C" void libcudart_static_last() {}
