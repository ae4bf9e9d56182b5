// Opens a plug-in before cuvet's own constructor has run.
#include <dlfcn.h>

[[gnu::constructor]] static void OnLoad() { dlopen("numbered_plugin1.so", RTLD_NOW | RTLD_LOCAL); }
