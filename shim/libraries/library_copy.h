#ifndef CUVET_SHIM_LIBRARIES_LIBRARY_COPY_H_
#define CUVET_SHIM_LIBRARIES_LIBRARY_COPY_H_

#include <atomic>
#include <cstdint>

#include "shim/libraries/library_api.h"
#include "shim/libraries/matrix_layout.h"
#include "shim/loader/entry_point.h"

namespace cuvet {

// One loaded library, with its functions that say what is behind a handle. A process may hold
// several releases, and only the one that made a handle can be asked about it.
struct LibraryCopy {
  // The copy that holds `function`. Null if that is only a stub, which will look the real one up.
  static const LibraryCopy* Of(Library library, const void* function);

  Address begin = 0;
  Address end = 0;
  decltype(&cublasGetStream_v2) get_stream = nullptr;
  decltype(&cublasGetPointerMode_v2) get_pointer_mode = nullptr;
  translate::blas::LayoutReader layouts;
  decltype(&cublasLtMatmulDescGetAttribute) get_matmul = nullptr;
  decltype(&ncclCommCount) get_rank_count = nullptr;
  decltype(&ncclCommUserRank) get_rank = nullptr;

  // For Of. It is valid only while `unloads` is the UnloadCount().
  bool is_stub = false;
  mutable std::atomic<uint64_t> unloads = 0;
  const LibraryCopy* next = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_LIBRARIES_LIBRARY_COPY_H_
