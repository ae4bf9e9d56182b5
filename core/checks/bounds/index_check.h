#ifndef CUVET_CORE_CHECKS_BOUNDS_INDEX_CHECK_H_
#define CUVET_CORE_CHECKS_BOUNDS_INDEX_CHECK_H_

#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "core/checks/bounds/compiler.h"
#include "core/checks/bounds/watch_list.h"
#include "core/checks/common/torch_indices.h"

namespace cuvet {

// PyTorch's kernels have no PTX, and their asserts give no values. So a small kernel of cuvet's
// reads their indices on the same stream, just before they do.
class IndexCheck {
 public:
  IndexCheck(State& state, BoundsDriver& driver, PtxCompiler& compiler, RecordPool& records,
             WatchList& watches)
      : state_(state), driver_(driver), compiler_(compiler), records_(records), watches_(watches) {}

  // The call's context must be current.
  void Enqueue(const TorchIndices& indices, const Launch& launch, const Call& call);
  void RemoveContext(ContextId context);

 private:
  // Null if it cannot be loaded.
  CUfunction KernelFor(TorchIndices::Type type, Context context);

  State& state_;
  BoundsDriver& driver_;
  PtxCompiler& compiler_;
  RecordPool& records_;
  WatchList& watches_;
  std::mutex mutex_;
  absl::flat_hash_map<std::pair<ContextId, TorchIndices::Type>, CUfunction> kernels_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_INDEX_CHECK_H_
