// The rules: functions from an operation and the state to findings, with no I/O.
//
// Each runs before the call is forwarded, and again if CUDA refuses a call that nothing explained.
// What CUDA is sure to refuse without harm, or may accept on other hardware, is judged only then:
// that costs a correct call nothing and cannot raise a false alarm.
#ifndef CUVET_CORE_RULES_RULES_H_
#define CUVET_CORE_RULES_RULES_H_

#include <optional>

#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// One mistake, one finding: a rule returns the first thing that is wrong.
using Verdict = std::optional<Finding>;

// What any call can get wrong: a destroyed stream or event, or a null out-pointer.
Verdict CheckHandles(const Operation& operation, const Call& call, const State& state);

inline Verdict Check(const Operation&, const Call&, const State&) { return std::nullopt; }
Verdict Check(const Copy& copy, const Call& call, const State& state);
Verdict Check(const Fill& fill, const Call& call, const State& state);
Verdict Check(const Prefetch& prefetch, const Call& call, const State& state);
Verdict Check(const Launch& launch, const Call& call, const State& state);
Verdict Check(const SetNode& set, const Call& call, const State& state);
Verdict Check(const LaunchGraph& replay, const Call& call, const State& state);
Verdict Check(const Capture& capture, const Call& call, const State& state);
Verdict Check(const Allocate& allocate, const Call& call, const State& state);
Verdict Check(const Free& free, const Call& call, const State& state);
Verdict Check(const DestroyHandle& destroy, const Call& call, const State& state);
Verdict Check(const PointerQuery& query, const Call& call, const State& state);

// A finding for each argument in memory that the launch's device cannot reach, with that memory as
// its subject. Those for words that need not be pointers come last, as notes.
Findings FindUnreachableArguments(const Launch& launch, const Call& call, const State& state);

void NameBatchItem(Finding& finding, size_t index, size_t count);

template <typename Item>
Verdict Check(const Batch<Item>& batch, const Call& call, const State& state) {
  for (size_t index = 0; index < batch.items.size(); ++index) {
    const Item& item = batch.items[index];
    const Call own = state.ResolveItem(item, call);
    Verdict verdict = item.stream ? CheckHandles(item, own, state) : std::nullopt;
    if (!verdict) verdict = Check(item, own, state);
    if (verdict) {
      NameBatchItem(*verdict, index, batch.items.size());
      return verdict;
    }
  }
  return std::nullopt;
}

// For a status that is about stream capture.
Verdict ExplainCaptureFailure(const Operation& operation, const Call& call, const State& state);
Verdict ExplainCaptureFailure(const Allocate& allocate, const Call& call, const State& state);
Verdict ExplainCaptureFailure(const Free& free, const Call& call, const State& state);
Verdict ExplainCaptureFailure(const Wait& wait, const Call& call, const State& state);
Verdict ExplainCaptureFailure(const Capture& capture, const Call& call, const State& state);

// Says who holds the memory that an allocation of `bytes` could not get.
Finding ExplainOutOfMemory(size_t bytes, bool on_host, const Call& call, const State& state);

// What is still allocated in `context`, or without one anywhere: a finding for each site.
Findings FindLeaks(std::optional<ContextId> context, const State& state);

// The note for a failure that nothing else explains.
Finding DescribeFailure(const Call& call, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_RULES_RULES_H_
