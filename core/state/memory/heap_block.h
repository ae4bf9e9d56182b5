// The interface through which libcuvet_heap.so tells libcuvet.so about malloc blocks.
#ifndef CUVET_CORE_STATE_MEMORY_HEAP_BLOCK_H_
#define CUVET_CORE_STATE_MEMORY_HEAP_BLOCK_H_

#include "core/base/processor.h"

namespace cuvet {

// The bytes that the program asked malloc for. Both fields are zero for no block.
struct HeapBlock {
  Address begin = 0;
  size_t size = 0;

  Address end() const { return begin + size; }
  bool EndsBefore(Address address) const { return size != 0 && end() < address; }
};

// The block in which the range starts, if one is known.
using FindHeapBlock = HeapBlock(Address begin, Address end);

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_HEAP_BLOCK_H_
