// Usage: heap_client CASE EXCESS
// Copies to or from a heap block, EXCESS bytes more than it holds.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

size_t excess;
void* device;

void Require(bool condition) {
  if (!condition) abort();
}

void Upload(const void* block, size_t size, size_t offset = 0) {
  cudaMemcpy(device, static_cast<const char*>(block) + offset, size - offset + excess,
             cudaMemcpyHostToDevice);
}

void* Aligned(size_t size) {
  void* block = nullptr;
  Require(posix_memalign(&block, 256, size) == 0);
  return block;
}

template <typename Function>
Function* InGlibc(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libc.so.6", RTLD_LAZY), name));
}

void Reallocarray() {
  auto* resize = reinterpret_cast<void* (*)(void*, size_t, size_t)>(dlsym(nullptr, "reallocarray"));
  Require(resize(nullptr, SIZE_MAX / 2, 4) == nullptr && errno == ENOMEM);
  Upload(resize(malloc(8), 250, 4), 1000);
}

void FailedRealloc() {
  void* block = malloc(1000);
  void* const same = block;
  Require(realloc(block, PTRDIFF_MAX - excess) == nullptr);  // NOLINT: it is meant to fail.
  Upload(same, 1000);
}

void Slack() {
  void* block = malloc(985);
  Require(malloc_usable_size(block) >= 1000);
  Upload(block, malloc_usable_size(block));
}

// As a plug-in with RTLD_DEEPBIND would. The block usually grows in place.
void GrownUnseen() { Upload(InGlibc<decltype(realloc)>("realloc")(malloc(70000), 90000), 90000); }

void TwoBlocksAsRows() {
  char* first = static_cast<char*>(malloc(5000));
  char* second = static_cast<char*>(malloc(5000));
  const ptrdiff_t distance = second - first;
  cudaMemcpy2D(device, 5000, distance > 0 ? first : second, labs(distance), 5000, 2,
               cudaMemcpyHostToDevice);
}

void Volume() {
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {malloc(1000), 50, 50, 5};
  copy.dstPtr = {device, 64, 64, 5};
  copy.srcPos.x = 10;
  copy.extent = {40, 5, 4 + excess};
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
}

// Each thread frees what others allocated, while the main one forks.
void* Churn(void*) {
  static void* shared[64];
  auto state = static_cast<unsigned>(pthread_self());
  for (int i = 0; i < 20000; ++i) {
    const size_t size = 1 + rand_r(&state) % (8 << rand_r(&state) % 16);
    void* block = i % 3 == 0 ? Aligned(size) : malloc(size);
    if (i % 16 == 0) cudaMemcpy(device, block, size, cudaMemcpyHostToDevice);
    free(__atomic_exchange_n(&shared[rand_r(&state) % 64], block, __ATOMIC_ACQ_REL));
  }
  return nullptr;
}

void ThreadsAndForks() {
  pthread_t threads[4];
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, Churn, nullptr);
  for (int i = 0; i < 20; ++i) {
    if (fork() == 0) _exit(malloc(100) == nullptr ? 1 : 0);
    int status = 0;
    Require(wait(&status) > 0 && status == 0);
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  Upload(malloc(1000), 1000);
}

const void* const before_main = malloc(1000);

constexpr struct {
  const char* name;
  void (*run)();
} kCases[] = {
    {"malloc", [] { Upload(malloc(1000), 1000); }},
    {"calloc", [] { Upload(calloc(250, 4), 1000); }},
    {"grown", [] { Upload(realloc(malloc(10), 1000), 1000); }},
    {"shrunk", [] { Upload(realloc(malloc(5000), 1000), 1000); }},
    {"reallocarray", Reallocarray},
    {"failed_realloc", FailedRealloc},
    {"memalign", [] { Upload(memalign(64, 1000), 1000); }},
    {"aligned_alloc", [] { Upload(aligned_alloc(8, 1000), 1000); }},
    {"posix_memalign", [] { Upload(Aligned(1000), 1000); }},
    {"valloc", [] { Upload(valloc(1000), 1000); }},
    {"pvalloc", [] { Upload(pvalloc(1000), 4096); }},
    {"new", [] { Upload(new float[250], 1000); }},
    {"aligned_new", [] { Upload(operator new(1024, std::align_val_t{128}), 1024); }},
    {"before_main", [] { Upload(before_main, 1000); }},
    {"tiny", [] { Upload(malloc(4), 4); }},
    {"middle", [] { Upload(malloc(1000), 1000, 600); }},
    {"end", [] { Upload(malloc(1000), 1000, 1000); }},
    {"mapped", [] { Upload(malloc(40 << 20), 40 << 20, 39 << 20); }},
    {"mapped_aligned", [] { Upload(memalign(1 << 20, 3'000'000), 3'000'000, 2'999'000); }},
    {"download", [] { cudaMemcpy(malloc(1001), device, 1001 + excess, cudaMemcpyDeviceToHost); }},
    {"async", [] { cudaMemcpyAsync(device, malloc(1000), 1000 + excess, cudaMemcpyDefault); }},
    {"rows",
     [] { cudaMemcpy2D(device, 128, malloc(1000), 100 + excess, 100, 10, cudaMemcpyDefault); }},
    {"short_last_row",
     [] { cudaMemcpy2D(device, 128, malloc(940), 100, 40 + excess, 10, cudaMemcpyDefault); }},
    {"volume", Volume},
    {"slack", Slack},
    {"threads_and_forks", ThreadsAndForks},
    {"grown_unseen", GrownUnseen},
    {"two_blocks_as_rows", TwoBlocksAsRows},
};

}  // namespace

int main(int argc, char** argv) {
  Require(argc == 3 && cudaMalloc(&device, 2 << 20) == cudaSuccess);
  excess = strtoul(argv[2], nullptr, 10);
  for (const auto& [name, run] : kCases) {
    if (strcmp(name, argv[1]) != 0) continue;
    run();
    return 0;
  }
  return 2;
}
