#ifndef CUVET_CORE_CHECKS_BOUNDS_BOUNDS_CHECK_H_
#define CUVET_CORE_CHECKS_BOUNDS_BOUNDS_CHECK_H_

#include <memory>

#include "core/checks/check.h"

namespace cuvet {

// bounds=1: launches a bounds-checked copy in the place of each kernel that has PTX, and reports
// what the copies record. docs/bounds.md describes it.
class BoundsCheck {
 public:
  static bool IsOn(const Options& options) { return options.bounds; }
  explicit BoundsCheck(const CheckContext& context);
  ~BoundsCheck();

  void Observe(const LoadCode& load, const Call& call);
  void Intercept(const UnloadCode& unload, const Call&);
  void Observe(const EndContext& end, const Call& call);

  Answer Intercept(const Launch& launch, const Call& call);
  void Observe(const Launch& launch, const Call& call);
  void Observe(const Batch<Launch>& batch, const Call&);

  void Observe(const SetNode& set, const Call& call);
  void Intercept(const DestroyNode&, const Call&);
  void Intercept(const DestroyGraph& destroy, const Call&);
  void Observe(const InstantiateGraph& instantiate, const Call& call);
  void Observe(const UpdateExecutable& update, const Call& call);
  void Observe(const EnableNode& enable, const Call&);
  void OnReturn(const LaunchGraph& launch, const Call& call, Status status);
  void Intercept(const DestroyExecutable& destroy, const Call&);

  // Records are read wherever the program may have waited for the GPU.
  void Observe(const Wait&, const Call&) { ReportFilledRecords(); }
  void Observe(const Copy& copy, const Call&) {
    if (!copy.is_async) ReportFilledRecords();
  }
  void Observe(const Free& free, const Call&) {
    if (free.way != Free::Way::kFreeAsync) ReportFilledRecords();
  }
  Answer OnFault(const KernelFault& fault);
  void OnTestEnd() { ReportFilledRecords(); }
  void OnExit(ExitStage stage);

 private:
  // Keeps the rewriter's headers out of the layer.
  struct Parts;

  void ReportFilledRecords();

  State& state_;
  Sink& sink_;
  BoundsDriver& driver_;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_BOUNDS_CHECK_H_
