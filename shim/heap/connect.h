#ifndef CUVET_SHIM_HEAP_CONNECT_H_
#define CUVET_SHIM_HEAP_CONNECT_H_

#include <string>

#include "core/state/memory/heap_block.h"

namespace cuvet {

// The function that looks up heap blocks, or else the reason why there is none.
struct HeapConnection {
  FindHeapBlock* find = nullptr;
  std::string gap;  // For the summary: the check that is missing, and why.
};

// Looks for libcuvet_heap.so, without taking the loader's lock.
HeapConnection ConnectToHeap();

}  // namespace cuvet

#endif  // CUVET_SHIM_HEAP_CONNECT_H_
