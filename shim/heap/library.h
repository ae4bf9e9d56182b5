// The interface of libcuvet_heap.so, which is installed beside libcuvet.so.
#ifndef CUVET_SHIM_HEAP_LIBRARY_H_
#define CUVET_SHIM_HEAP_LIBRARY_H_

#include "core/state/memory/heap_block.h"

namespace cuvet {

inline constexpr char kHeapLibrary[] = "libcuvet_heap.so";

// Null unless the hooks forward to glibc's allocator, the only one whose blocks they record.
extern "C" [[gnu::visibility("default")]] FindHeapBlock* CuvetHeapFinder();

}  // namespace cuvet

#endif  // CUVET_SHIM_HEAP_LIBRARY_H_
