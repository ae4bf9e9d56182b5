// An RTLD_LOCAL plug-in that wraps a function of foreign_library.cc. Both look-ups succeed only if
// the loader takes this file for their caller.
#include <dlfcn.h>

#include <cstdio>

extern "C" const char* Layer() { return "outer"; }

static const char* LayerFoundBy(void* handle) {
  auto* layer = reinterpret_cast<decltype(&Layer)>(dlsym(handle, "Layer"));
  return layer != nullptr ? layer() : "nothing";
}

int main() { printf("default=%s next=%s\n", LayerFoundBy(RTLD_DEFAULT), LayerFoundBy(RTLD_NEXT)); }
