// Loads plug-ins as Python does, with RTLD_LOCAL, and then calls the main() of each that has one.
// With --unload, each is run and unloaded before the next is loaded.
// Usage: plugin_host [--lazy | --global] [--deepbind] [--unload] PLUGIN...
#include <dlfcn.h>

#include <cstdio>
#include <string_view>
#include <vector>

namespace {

void Run(void* plugin) {
  if (void* main = dlsym(plugin, "main")) reinterpret_cast<int (*)()>(main)();
}

}  // namespace

int main(int argc, char** argv) {
  bool unloads = false;
  int flags = RTLD_NOW | RTLD_LOCAL;
  std::vector<void*> plugins;
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]) == "--deepbind") {
      flags |= RTLD_DEEPBIND;
    } else if (std::string_view(argv[i]) == "--lazy") {
      flags = RTLD_LAZY | RTLD_LOCAL;
    } else if (std::string_view(argv[i]) == "--global") {
      flags = RTLD_NOW | RTLD_GLOBAL;
    } else if (std::string_view(argv[i]) == "--unload") {
      unloads = true;
    } else if (void* plugin = dlopen(argv[i], flags); plugin == nullptr) {
      puts(dlerror());
      return 1;
    } else if (unloads) {
      Run(plugin);
      dlclose(plugin);
    } else {
      plugins.push_back(plugin);
    }
  }
  for (void* plugin : plugins) Run(plugin);
}
