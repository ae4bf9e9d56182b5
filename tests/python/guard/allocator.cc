// Stands for jemalloc and its like. Its blocks have no header that glibc would understand.
#include <cstddef>
#include <cstring>

alignas(4096) static char arena[256 << 20];
static size_t used;

extern "C" {

void* memalign(size_t alignment, size_t size) noexcept {
  if (size > sizeof(arena)) return nullptr;
  const size_t begin = __atomic_fetch_add(&used, size + alignment, __ATOMIC_RELAXED);
  if (begin + size + alignment > sizeof(arena)) return nullptr;
  return arena + (begin + alignment - 1) / alignment * alignment;
}

void* malloc(size_t size) noexcept { return memalign(16, size); }
void* calloc(size_t count, size_t size) noexcept { return malloc(count * size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return memalign(alignment, size); }
void free(void*) noexcept {}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  return (*block = memalign(alignment, size)) == nullptr;
}

void* realloc(void* block, size_t size) noexcept {
  void* moved = malloc(size);
  return moved != nullptr && block != nullptr ? memmove(moved, block, size) : moved;
}

}  // extern "C"
