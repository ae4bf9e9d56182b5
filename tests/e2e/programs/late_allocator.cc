// An allocator that cannot be called until its constructor has run.
#include <dlfcn.h>

#include <cstddef>

namespace {

void* (*next_malloc)(size_t) = nullptr;

[[gnu::constructor]] void Start() {
  next_malloc = reinterpret_cast<decltype(next_malloc)>(dlsym(RTLD_NEXT, "malloc"));
}

}  // namespace

extern "C" void* malloc(size_t bytes) { return next_malloc(bytes); }
