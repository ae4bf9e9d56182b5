// The interface of libcuvet_heap.so, which is installed beside libcuvet.so.
#ifndef CUVET_SHIM_HEAP_LIBRARY_H_
#define CUVET_SHIM_HEAP_LIBRARY_H_

#include "core/state/memory/heap_block.h"

namespace cuvet {

inline constexpr char kHeapLibrary[] = "libcuvet_heap.so";

// Returns the look-up function, or null if the allocator is not glibc's, so nothing is recorded.
extern "C" [[gnu::visibility("default")]] FindHeapBlock* CuvetHeapFinder();

}  // namespace cuvet

#endif  // CUVET_SHIM_HEAP_LIBRARY_H_
