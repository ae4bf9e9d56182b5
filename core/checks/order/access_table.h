#ifndef CUVET_CORE_CHECKS_ORDER_ACCESS_TABLE_H_
#define CUVET_CORE_CHECKS_ORDER_ACCESS_TABLE_H_

#include <optional>
#include <vector>

#include "core/checks/order/happens_before.h"
#include "core/operations/span.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

// What one piece of work does to one allocation.
struct MemoryAccess {
  HappensBefore::Point point;
  TraceId trace = TraceId::kNone;
  Address address = 0;
  bool writes = false;  // Of a kernel, that it may.
  bool is_replayed = false;

  // A copy or fill has a span.
  std::optional<Span> span;
  bool is_whole = false;  // The span is the whole allocation.

  // A kernel's extent is unknown.
  SharedKernel kernel;
  ArgumentWord word;
  uint64_t variant = 0;  // A hash of the arguments that may choose its part of the memory.
};

// The accesses that may not have finished, by allocation. Not thread-safe.
class AccessTable {
 public:
  static constexpr size_t kMostAccesses = 1 << 15;
  static constexpr size_t kMostDeferred = 1 << 14;
  static constexpr size_t kMostSpansInAllocation = 128;

  explicit AccessTable(const HappensBefore& order) : order_(order) {}

  // Adds the latest work's access to the allocation that ends at `end`. Returns an earlier one that
  // conflicts with it and need not precede it.
  std::optional<MemoryAccess> Add(Address end, const MemoryAccess& access);

  // For new memory, which CUDA does not hand out while it is in use.
  void Clear(Address end);

  // Never less than the number of accesses kept.
  size_t size() const { return added_ + deferred_.size(); }

 private:
  using Accesses = std::vector<MemoryAccess>;
  struct OfAllocation {
    Accesses spans;
    absl::flat_hash_map<Address, Accesses> arguments;
    absl::flat_hash_set<Address> partitioned;
  };

  struct Deferred {
    Address end;
    std::optional<MemoryAccess> access;  // Absent where the allocation was cleared.
  };

  // Makes `point` a tip, and returns whether it is the only one.
  bool FollowsAll(HappensBefore::Point point);
  void Defer(const Deferred& deferred);
  void IndexDeferred();

  void DropFinished(Accesses& accesses) const;
  const MemoryAccess* FindConflict(const Accesses& earlier, const MemoryAccess& access) const;
  void Index(OfAllocation& known, const MemoryAccess& access);
  void Keep(Accesses& accesses, const MemoryAccess& access);
  void Sweep();

  const HappensBefore& order_;
  absl::flat_hash_map<Address, OfAllocation> allocations_;
  size_t added_ = 0;
  // The accesses that no later one is known to follow.
  std::vector<HappensBefore::Point> tips_;
  // An access that follows all others, as on a program's only busy stream, conflicts with none. It
  // is only listed, until one comes that does not.
  std::vector<Deferred> deferred_;
};

// Whether a byte is in both. Spans of very many rows each are taken to be apart.
bool Intersect(const Span& a, const Span& b);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_ACCESS_TABLE_H_
