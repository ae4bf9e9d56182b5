// Hooks that record the blocks of malloc and its family. They may run before any constructor.
#include <dlfcn.h>
#include <malloc.h>

#include <cstdlib>
#include <cstring>

#include "core/base/host_memory.h"
#include "shim/heap/block_table.h"
#include "shim/heap/library.h"

namespace cuvet {
namespace {

// A bump allocator that serves dlsym's own allocations while the real allocator is looked up.
class EarlyHeap {
 public:
  // The memory is zero, and never reused.
  void* Allocate(size_t size, size_t alignment = alignof(std::max_align_t)) {
    if (size > sizeof(bytes_) || alignment > kPageBytes) return nullptr;
    alignment = std::max(alignment, alignof(std::max_align_t));
    const size_t begin = RoundUpTo(alignment, used_ + sizeof(size_t));
    if (begin + size >= sizeof(bytes_)) return nullptr;
    used_ = begin + size;
    std::memcpy(bytes_ + begin - sizeof(size), &size, sizeof(size));
    return bytes_ + begin;
  }

  bool Owns(const void* block) const {
    return reinterpret_cast<Address>(block) - reinterpret_cast<Address>(bytes_) < sizeof(bytes_);
  }

  static size_t SizeOf(const void* block) { return static_cast<const size_t*>(block)[-1]; }

 private:
  alignas(kPageBytes) char bytes_[16 * kPageBytes] = {};
  size_t used_ = 0;
};

struct Allocator {
  decltype(::malloc)* malloc;
  decltype(::calloc)* calloc;
  decltype(::realloc)* realloc;
  decltype(::free)* free;
  decltype(::memalign)* memalign;
  decltype(::aligned_alloc)* aligned_alloc;
  decltype(::posix_memalign)* posix_memalign;
  decltype(::valloc)* valloc;
  decltype(::pvalloc)* pvalloc;
  decltype(::malloc_usable_size)* malloc_usable_size;
  // Only glibc's blocks are recorded: other allocators can free or grow one without a hook seeing.
  bool is_glibc;
};

enum class Stage : uint8_t { kNew, kLookingUp, kReady };

// No lock is needed: starting a thread allocates, so there is only one thread until kReady.
constinit Stage stage = Stage::kNew;
constinit Allocator next = {};
constinit EarlyHeap early;
constinit BlockTable blocks;

void* ObjectOf(void* function) {
  Dl_info info = {};
  return dladdr(function, &info) != 0 ? info.dli_fbase : nullptr;
}

[[gnu::noinline, gnu::cold]] bool LookUpNext() {
  if (stage == Stage::kLookingUp) return false;
  stage = Stage::kLookingUp;
  const int saved_errno = errno;
  void* const glibc = ObjectOf(dlsym(RTLD_NEXT, "gnu_get_libc_version"));
  next.is_glibc = glibc != nullptr;
  const auto look_up = [&]<typename Function>(Function*& function, const char* name) {
    void* found = dlsym(RTLD_NEXT, name);
    function = reinterpret_cast<Function*>(found);
    next.is_glibc = next.is_glibc && ObjectOf(found) == glibc;
  };
  look_up(next.malloc, "malloc");
  look_up(next.calloc, "calloc");
  look_up(next.realloc, "realloc");
  look_up(next.free, "free");
  look_up(next.memalign, "memalign");
  look_up(next.aligned_alloc, "aligned_alloc");
  look_up(next.posix_memalign, "posix_memalign");
  look_up(next.valloc, "valloc");
  look_up(next.pvalloc, "pvalloc");
  look_up(next.malloc_usable_size, "malloc_usable_size");
  errno = saved_errno;
  stage = Stage::kReady;
  return true;
}

[[gnu::always_inline]] inline bool IsReady() { return stage == Stage::kReady || LookUpNext(); }

// A program with its own malloc could otherwise start threads before any hook has run.
[[gnu::constructor]] void GetReady() { IsReady(); }

[[gnu::always_inline]] inline void* Remember(void* block, size_t size) {
  if (block != nullptr && next.is_glibc) blocks.Add({reinterpret_cast<Address>(block), size});
  return block;
}

// Call this before the real free or realloc, after which another thread may get the address.
[[gnu::always_inline]] inline size_t Forget(void* block) {
  return blocks.Remove(reinterpret_cast<Address>(block));
}

// Whether glibc's chunk header still agrees with the table. A plug-in that was loaded with
// RTLD_DEEPBIND bypasses the hooks when it frees and reallocates.
bool MatchesHeader(HeapBlock block) {
  constexpr size_t kFlags = 7;
  constexpr size_t kIsMapped = 2;
  // A chunk exceeds its block by rounding plus an unsplit remainder, doubled for an aligned block.
  constexpr size_t kMostSlack = 96;
  if (!IsReadable(block.begin - sizeof(size_t))) return false;
  const size_t header = reinterpret_cast<const size_t*>(block.begin)[-1];
  const size_t chunk = header & ~kFlags;
  // An aligned block from mmap keeps the rest of its mapping, up to the size of its alignment.
  const size_t alignment = block.begin & -block.begin;
  const size_t slack = kMostSlack + ((header & kIsMapped) != 0 ? kPageBytes + alignment : 0);
  return chunk > block.size && chunk - block.size <= slack;
}

HeapBlock Find(Address begin, Address end) {
  const HeapBlock block = blocks.Find(begin, end);
  return !block.EndsBefore(end) || MatchesHeader(block) ? block : HeapBlock();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

FindHeapBlock* CuvetHeapFinder() { return IsReady() && next.is_glibc ? Find : nullptr; }

void* malloc(size_t size) noexcept {
  return IsReady() ? Remember(next.malloc(size), size) : early.Allocate(size);
}

void* calloc(size_t count, size_t size) noexcept {
  if (IsReady()) return Remember(next.calloc(count, size), count * size);
  return __builtin_mul_overflow(count, size, &size) ? nullptr : early.Allocate(size);
}

void free(void* block) noexcept {
  if (early.Owns(block) || !IsReady()) return;
  Forget(block);
  next.free(block);
}

void* realloc(void* block, size_t size) noexcept {
  if (early.Owns(block) || !IsReady()) {
    void* moved = malloc(size);
    if (moved != nullptr && block != nullptr)
      std::memcpy(moved, block, std::min(size, EarlyHeap::SizeOf(block)));
    return moved;
  }
  const size_t old_size = Forget(block);
  void* moved = next.realloc(block, size);
  // realloc to size zero frees the block. After a real failure, the old block is still live.
  if (moved == nullptr && size != 0) Remember(block, old_size);
  return Remember(moved, size);
}

void* reallocarray(void* block, size_t count, size_t size) noexcept {
  if (!__builtin_mul_overflow(count, size, &size)) return realloc(block, size);
  errno = ENOMEM;
  return nullptr;
}

void* memalign(size_t alignment, size_t size) noexcept {
  return IsReady() ? Remember(next.memalign(alignment, size), size)
                   : early.Allocate(size, alignment);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return IsReady() ? Remember(next.aligned_alloc(alignment, size), size)
                   : early.Allocate(size, alignment);
}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  if (!IsReady()) return (*block = early.Allocate(size, alignment)) != nullptr ? 0 : ENOMEM;
  const int error = next.posix_memalign(block, alignment, size);
  if (error == 0) Remember(*block, size);
  return error;
}

void* valloc(size_t size) noexcept {
  return IsReady() ? Remember(next.valloc(size), size) : early.Allocate(size, kPageBytes);
}

void* pvalloc(size_t size) noexcept {
  const size_t rounded = std::max(size, PageCeiling(size));
  return IsReady() ? Remember(next.pvalloc(size), rounded) : early.Allocate(rounded, kPageBytes);
}

// A program that asks for the usable size may use all of it, so the recorded block grows.
size_t malloc_usable_size(void* block) noexcept {
  if (early.Owns(block)) return EarlyHeap::SizeOf(block);
  if (!IsReady()) return 0;
  const size_t size = next.malloc_usable_size(block);
  if (Forget(block) != 0) Remember(block, size);
  return size;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace cuvet
