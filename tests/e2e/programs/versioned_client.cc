// A program, or plug-in, as if built with the headers of CUDA RUNTIME_MAJOR. It prefetches
// correctly, then past the end, then to a device that does not exist.
#include <cstddef>
#include <cstdio>

extern "C" {

int cudaRuntimeGetVersion(int* version);
int cudaMallocManaged(void** pointer, size_t bytes, unsigned flags);
int cudaGetLastError();

#if RUNTIME_MAJOR < 13
int cudaMemPrefetchAsync(const void* pointer, size_t bytes, int device, void* stream);

static int Prefetch(void* pointer, size_t bytes, int device) {
  return cudaMemPrefetchAsync(pointer, bytes, device, nullptr);
}
#else
struct Location {
  int type;
  int id;
};
int cudaMemPrefetchAsync(const void* pointer, size_t bytes, Location location, unsigned flags,
                         void* stream);

static int Prefetch(void* pointer, size_t bytes, int device) {
  return cudaMemPrefetchAsync(pointer, bytes, device < 0 ? Location{2, 0} : Location{1, device}, 0,
                              nullptr);
}
#endif

int main() {
  int version = 0;
  void* memory = nullptr;
  cudaRuntimeGetVersion(&version);
  cudaMallocManaged(&memory, 4096, 1);
  printf("runtime=%d", version / 1000);
  printf(" to_device=%d", Prefetch(memory, 4096, 0));
  printf(" to_host=%d", Prefetch(memory, 4096, -1));
  printf(" past_end=%d", Prefetch(memory, 8192, 0));
  printf(" absent_device=%d", Prefetch(memory, 4096, 99));
  // Each runtime keeps its own, so this shows which one the calls went to.
  printf(" last_error=%d\n", cudaGetLastError());
}

}  // extern "C"
