// As in libcudart_static.a, the public functions lie between internal ones with such names.

extern "C" void libcudart_static_first() {}

#include "tests/fake_cuda/runtime/exports.cc"

extern "C" void libcudart_static_last() {}
