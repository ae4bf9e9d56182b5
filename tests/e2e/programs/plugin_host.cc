// Loads plug-ins as Python does, with RTLD_LOCAL, and then calls the main() of each.
// Usage: plugin_host [--deepbind] PLUGIN...
#include <dlfcn.h>

#include <cstdio>
#include <string_view>
#include <vector>

int main(int argc, char** argv) {
  int flags = RTLD_NOW | RTLD_LOCAL;
  std::vector<void*> plugins;
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--deepbind") {
      flags |= RTLD_DEEPBIND;
    } else if (void* plugin = dlopen(argv[i], flags)) {
      plugins.push_back(plugin);
    } else {
      puts(dlerror());
      return 1;
    }
  }
  for (void* plugin : plugins) reinterpret_cast<int (*)()>(dlsym(plugin, "main"))();
}
