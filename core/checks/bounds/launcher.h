#ifndef CUVET_CORE_CHECKS_BOUNDS_LAUNCHER_H_
#define CUVET_CORE_CHECKS_BOUNDS_LAUNCHER_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "core/checks/bounds/bounded_launch.h"
#include "core/checks/bounds/watch_list.h"

namespace cuvet {

// Puts a kernel's checked copy in the place of the original, on a stream or in a graph.
class CopyLauncher {
 public:
  // Gives the driver the copy and its arguments. Returns whether the driver has taken them.
  using Submit = absl::FunctionRef<bool(CUfunction function, void** arguments)>;

  CopyLauncher(const CheckContext& context, CopyTable& copies, RecordPool& records, Tally& tally)
      : state_(context.state),
        copies_(copies),
        records_(records),
        tally_(tally),
        skips_bad_accesses_(context.options.on_error == OnError::kBlock) {}

  // Whether the call's context is one in which cuvet can load and launch code now.
  bool CanUseContextOf(const Call& call) const;

  // Finds the copy, and the bounds as they are now. Null if the kernel is to run unchanged.
  std::shared_ptr<const BoundedLaunch> Prepare(const Launch& launch, const Kernel& kernel,
                                               const Call& call, bool is_in_graph);

  // `launch` has the same arguments as for Prepare, and the copy has a function. Null on failure.
  std::shared_ptr<RecordWatch> Start(const std::shared_ptr<const BoundedLaunch>& bounded,
                                     const Launch& launch, ContextId context, Submit submit);

 private:
  State& state_;
  CopyTable& copies_;
  RecordPool& records_;
  Tally& tally_;
  const bool skips_bad_accesses_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_LAUNCHER_H_
