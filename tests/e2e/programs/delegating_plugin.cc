// Its constructor, which holds the loader's lock, waits for a thread that runs an earlier plug-in.
#include <dlfcn.h>

#include <thread>

namespace {

[[gnu::constructor]] void OnLoad() {
  void* earlier = dlopen("unlinked_plugin.so", RTLD_LAZY);
  const std::jthread worker(reinterpret_cast<int (*)()>(dlsym(earlier, "main")));
}

}  // namespace
