// Says which file dlsym finds each symbol in, and whether that started a thread or the driver.
// Usage: lookup LIBRARY|default SYMBOL...
#include <dlfcn.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstring>

int main(int argc, char** argv) {
  const bool by_default = strcmp(argv[1], "default") == 0;
  void* library = by_default ? RTLD_DEFAULT : dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (!by_default && library == nullptr) return 1;
  for (int i = 2; i < argc; ++i) {
    void* symbol = dlsym(library, argv[i]);
    const bool has_error = dlerror() != nullptr;
    Dl_info place = {.dli_fname = "/nothing"};
    if (symbol != nullptr) dladdr(symbol, &place);
    printf("%s in %s%s\n", argv[i], strrchr(place.dli_fname, '/') + 1,
           has_error ? ", with an error" : "");
  }

  struct stat tasks = {};
  stat("/proc/self/task", &tasks);
  printf("threads=%d\n", static_cast<int>(tasks.st_nlink) - 2);
  if (auto* count_devices = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDeviceGetCount"))) {
    int count = 0;
    printf("initialized=%d\n", count_devices(&count) == 0);
  }
}
