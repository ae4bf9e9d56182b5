#ifndef CUVET_CORE_CHECKS_RULES_RULES_CHECK_H_
#define CUVET_CORE_CHECKS_RULES_RULES_CHECK_H_

#include "core/checks/check.h"
#include "core/checks/common/memory_usage.h"
#include "core/checks/rules/rules.h"

namespace cuvet {

// Applies the rules to each call, and again to explain its failure.
class RulesCheck {
 public:
  explicit RulesCheck(const CheckContext& context) : state_(context.state), sink_(context.sink) {}

  template <typename Op>
  [[gnu::always_inline]] void Validate(const Op& operation, const Call& call,
                                       Findings& findings) const {
    if (call.is_driver_running) [[likely]] {
      ApplyRules(operation, call, findings);
    }
  }

  template <typename Op>
  void OnFailure(const Op& operation, Call& call) {
    const Status status = call.status;
    if (IsSticky(status)) return;
    // A library may recover. If it does not, its own call gets the note.
    if (call.enclosing_library() != nullptr && !IsAboutCapture(status)) return;
    if (status == CUDA_ERROR_OUT_OF_MEMORY) {
      const auto [bytes, on_host] = RequestOf(operation);
      return sink_.ReportOutOfMemory(call, bytes, state_.memory().table().added(), [&] {
        return ExplainOutOfMemory(bytes, on_host, call, state_);
      });
    }
    Findings findings;
    if (status == CUDA_ERROR_NOT_INITIALIZED && state_.host().started_before_fork != nullptr) {
      // A child may run the destructors of what it has inherited. Its first real use says all.
      if (kIsOneOf<Op, Free, DestroyHandle, DestroyGraph, DestroyExecutable, EndContext,
                   UnloadCode> ||
          has_explained_fork_)
        return;
      findings.push_back(ExplainUseAfterFork(kIsOneOf<Op, StartDriver, Question>, call, state_));
      has_explained_fork_ = findings[0].severity == Severity::kError;
    } else if (IsAboutCapture(status)) {
      if (!Append(ExplainCaptureFailure(operation, call, state_), findings)) return;
    } else if (!Append(ExplainMissingCode(CodeOf(operation), call, state_), findings) &&
               MayBlameArguments(status)) {
      ApplyRules(operation, call, findings);
    }
    // Inside a runtime call, leave the note to that call: it has its own rules, and may recover.
    if (findings.empty() && call.outer == nullptr && !operation.is_probe) {
      findings.push_back(DescribeFailure(call, state_));
    }
    if (!findings.empty() && findings.front().severity == Severity::kNote) {
      return sink_.ReportFailure(std::move(findings.front()), call);
    }
    sink_.Report(std::move(findings), call);
  }

  void OnFailure(const LibraryCall& library, Call& call) {
    if (state_.contexts().HasFaulted(std::nullopt)) return;
    Findings findings;
    Check(library, call, state_, findings);
    sink_.Report(std::move(findings), call);
    sink_.ReportFailure(DescribeFailure(library, call), call);
  }

  void OnCrash(const Crash& crash, Call& call) {
    if (MaybeFinding found = ExplainCrash(crash, state_)) sink_.Report({*found}, call);
  }

 private:
  struct Request {
    size_t bytes = 0;
    bool on_host = false;
  };

  template <typename Op>
  [[gnu::always_inline]] void ApplyRules(const Op& operation, const Call& call,
                                         Findings& findings) const {
    if (operation.null_argument != nullptr || call.uses_destroyed_handle) [[unlikely]] {
      CheckHandles(operation, call, state_, findings);
      if (operation.null_argument != nullptr) return;
    }
    Check(operation, call, state_, findings);
  }

  static bool IsAboutCapture(Status status) {
    return status >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
           status <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  }
  static bool MayBlameArguments(Status status) {
    return status != CUDA_ERROR_NOT_INITIALIZED && status != CUDA_ERROR_INVALID_CONTEXT &&
           status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
  }

  static LoadCode CodeOf(const Operation&) { return {}; }
  static LoadCode CodeOf(const LoadCode& load) { return load; }

  static Request RequestOf(const Operation&) { return {}; }
  static Request RequestOf(const Allocate& allocate) {
    return {allocate.bytes * allocate.rows, IsHostMemory(allocate.kind)};
  }
  static Request RequestOf(const CreatePhysical& create) {
    return {create.bytes, create.device == kOnHost};
  }
  static Request RequestOf(const CreateHandle& create) { return {create.shape.bytes()}; }

  const State& state_;
  Sink& sink_;
  std::atomic<bool> has_explained_fork_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_RULES_RULES_CHECK_H_
