// The rules: functions from an operation and the state to findings, with no I/O.
//
// Each rule runs before the call is forwarded, and again if the call fails unexplained. Mistakes
// that CUDA always refuses harmlessly, or may accept on other hardware, are checked only in that
// second pass, so they cost a correct call nothing and cannot raise a false alarm.
#ifndef CUVET_CORE_CHECKS_RULES_RULES_H_
#define CUVET_CORE_CHECKS_RULES_RULES_H_

#include <optional>

#include "core/operations/library_call.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// What any call can get wrong: a destroyed stream or event, or a null out-pointer.
void CheckHandles(const Operation& operation, const Call& call, const State& state, Findings& all);

// These calls can hold several mistakes at once. Each function adds all that it finds, the most
// important first, since the user may have silenced some.
void Check(const Copy& copy, const Call& call, const State& state, Findings& all);
void Check(const Fill& fill, const Call& call, const State& state, Findings& all);
void Check(const Prefetch& prefetch, const Call& call, const State& state, Findings& all);
void Check(const Launch& launch, const Call& call, const State& state, Findings& all);
void Check(const SetNode& set, const Call& call, const State& state, Findings& all);
void Check(const LibraryCall& library, const Call& call, const State& state, Findings& all);

// Explains a launch that CUDA refused for its grid, block, cluster or shared memory.
void CheckLimits(const Launch& launch, const Call& call, const State& state, Findings& all);

// Warns of each argument that will probably make the kernel fault.
void CheckArguments(const Launch& launch, const Call& call, const State& state, Findings& all);

// Under `bounds`, warns of an argument that points to a freed tensor.
MaybeFinding CheckTensorArguments(const Launch& launch, const Call& call, const State& state);

// These calls can have at most one mistake.
inline MaybeFinding Check(const Operation&, const Call&, const State&) { return std::nullopt; }
MaybeFinding Check(const LaunchGraph& replay, const Call& call, const State& state);
MaybeFinding Check(const Capture& capture, const Call& call, const State& state);
MaybeFinding Check(const Allocate& allocate, const Call& call, const State& state);
MaybeFinding Check(const Free& free, const Call& call, const State& state);
MaybeFinding Check(const DestroyHandle& destroy, const Call& call, const State& state);
MaybeFinding Check(const PointerQuery& query, const Call& call, const State& state);
MaybeFinding Check(const EncodeTensorMap& map, const Call& call, const State& state);

template <typename Op>
[[gnu::always_inline]] inline void Check(const Op& operation, const Call& call, const State& state,
                                         Findings& all) {
  if (MaybeFinding found = Check(operation, call, state)) [[unlikely]] {
    all.push_back(*std::move(found));
  }
}

// Adds the findings of one item of a batch to `all`, except for rules that `all` already has.
void AddItemFindings(Findings of_item, size_t index, size_t count, Findings& all);

template <typename Item>
void Check(const Batch<Item>& batch, const Call& call, const State& state, Findings& all) {
  for (size_t index = 0; index < batch.items.size(); ++index) {
    const Item& item = batch.items[index];
    const Call own = state.ResolveItem(item, call);
    Findings of_item;
    if (item.stream) CheckHandles(item, own, state, of_item);
    Check(item, own, state, of_item);
    if (!of_item.empty()) AddItemFindings(std::move(of_item), index, batch.items.size(), all);
  }
}

// Explains a call that failed with one of the stream capture errors.
MaybeFinding ExplainCaptureFailure(const Operation& operation, const Call& call,
                                   const State& state);
MaybeFinding ExplainCaptureFailure(const Allocate& allocate, const Call& call, const State& state);
MaybeFinding ExplainCaptureFailure(const Free& free, const Call& call, const State& state);
MaybeFinding ExplainCaptureFailure(const Wait& wait, const Call& call, const State& state);
MaybeFinding ExplainCaptureFailure(const Capture& capture, const Call& call, const State& state);

// Explains a call that failed because the program has no code that this GPU and driver can run.
MaybeFinding ExplainMissingCode(const LoadCode& load, const Call& call, const State& state);

// Explains a call that failed because this process was forked from one that had started CUDA.
// `only_asks` is for a call that does no work, such as cuInit.
Finding ExplainUseAfterFork(bool only_asks, const Call& call, const State& state);

// Explains a crash on device memory, or on a destroyed stream.
MaybeFinding ExplainCrash(const Crash& crash, const State& state);

// The note for a failure that nothing else explains.
Finding DescribeFailure(const Call& call, const State& state);
Finding DescribeFailure(const LibraryCall& library, const Call& call);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_RULES_RULES_H_
