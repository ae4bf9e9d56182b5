#ifndef CUVET_CORE_STACK_TRACE_H_
#define CUVET_CORE_STACK_TRACE_H_

#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/processor.h"
#include "core/stack/unwinder.h"

namespace cuvet {

// A CUDA call and the return addresses that led to it, innermost first.
struct Trace {
  std::string_view api;  // Of static storage.
  std::vector<Address> pcs;
};

// Stands for a trace in four bytes. Never reused.
enum class TraceId : uint32_t { kNone };

// Keeps each distinct trace once.
class TraceDepot {
 public:
  static constexpr size_t kMaxDepth = 48;
  static constexpr size_t kMaxTraces = 1 << 16;

  Trace Capture(std::string_view api, Frame origin) const;

  // Once the depot is full, new stacks are kept as the name of the call alone.
  TraceId Remember(std::string_view api, Frame origin);

  Trace Find(TraceId id) const;

  const Unwinder& unwinder() const { return unwinder_; }

 private:
  using Key = std::pair<std::string_view, absl::Span<const Address>>;

  Unwinder unwinder_;
  mutable std::mutex mutex_;
  std::deque<Trace> traces_ = {Trace{}};
  absl::flat_hash_map<Key, TraceId> ids_;  // The keys point into traces_.
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_TRACE_H_
