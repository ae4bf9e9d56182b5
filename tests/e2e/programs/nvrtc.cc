// Stands in for NVRTC, and for a program that compiles with it. It prints the options that arrive.
#include <cstdio>
#include <cstdlib>

extern "C" [[gnu::noinline]] int nvrtcCompileProgram(void*, int count, const char* const* options) {
  for (int i = 0; i < count; ++i) std::printf("%s ", options[i]);
  std::puts("");
  return 0;
}

int main() {
  const char* const options[] = {"-ftz=true", "-G"};
  nvrtcCompileProgram(nullptr, 1, options);
  nvrtcCompileProgram(nullptr, 2, options);
  std::puts(std::getenv("CUPY_CACHE_DIR"));
}
