#ifndef CUVET_CORE_CHECKS_ORDER_ACCESS_TABLE_H_
#define CUVET_CORE_CHECKS_ORDER_ACCESS_TABLE_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "core/checks/order/happens_before.h"
#include "core/operations/span.h"
#include "core/state/launch/kernel.h"
#include "core/state/memory/tensor_table.h"

namespace cuvet {

// What one piece of work does to one allocation.
struct MemoryAccess {
  HappensBefore::Point point;
  TraceId trace = TraceId::kNone;
  Address address = 0;
  bool writes = false;  // For a kernel, that it may write: the pointer is not const.
  bool is_replayed = false;

  // The bytes that a copy or fill touches. Absent for a kernel.
  std::optional<Span> span;
  bool is_whole = false;  // The span is the whole allocation or tensor.
  // The tensor that it is in, unless `tensor.size` is zero. With one, a kernel's `writes` is sure.
  Tensor tensor;
  const char* operand = nullptr;  // For a library call, the operand's name.

  // For a kernel, only the pointer argument is known, or at most a span of its first byte.
  SharedKernel kernel;
  ArgumentWord word;
  uint64_t variant = 0;  // A hash of the arguments that may select which part it touches.
};

// Holds the possibly unfinished accesses to each allocation, and finds races. Not thread-safe.
class AccessTable {
 public:
  static constexpr size_t kMostAccesses = 1 << 15;
  static constexpr size_t kMostDeferred = 1 << 14;
  static constexpr size_t kMostSpansInAllocation = 128;

  explicit AccessTable(const HappensBefore& order) : order_(order) {}

  // Adds an access, by the latest work, to its tensor or else the allocation that ends at `end`.
  // Returns an earlier access that is not ordered before it, and that conflicts with it or was to
  // another tensor in the same memory.
  std::optional<MemoryAccess> Add(Address end, const MemoryAccess& access);

  // Forgets the accesses to an address range that has just been allocated anew, and so is idle.
  void Clear(Address end);

  // An upper bound on the number of accesses kept.
  size_t size() const { return added_ + deferred_.size(); }

 private:
  using Accesses = std::vector<MemoryAccess>;
  struct OfAllocation {
    Accesses spans;
    absl::flat_hash_map<Address, Accesses> arguments;
    absl::flat_hash_set<Address> partitioned;
  };

  struct OfTensor {
    Ticks made = 0;
    Address end = 0;
    std::unique_ptr<OfAllocation> accesses;
  };

  struct Deferred {
    Address end;
    std::optional<MemoryAccess> access;  // Absent where the allocation was cleared.
  };

  // Adds `point` to `frontier_`, and returns whether it is ordered after every earlier access.
  bool FollowsAll(HappensBefore::Point point);
  void Defer(Address end, const MemoryAccess* access);
  void IndexDeferred();
  // Forgets the former tensors in the memory of the access's tensor. Sets `unordered`, if given, to
  // an access to one of them that does not precede this one.
  OfAllocation& AccessesOf(Address end, const MemoryAccess& access,
                           std::optional<MemoryAccess>* unordered);

  void DropFinished(Accesses& accesses) const;
  const MemoryAccess* FindConflict(const Accesses& earlier, const MemoryAccess& access) const;
  void Index(OfAllocation& known, const MemoryAccess& access);
  void Keep(Accesses& accesses, const MemoryAccess& access);
  void Sweep();

  const HappensBefore& order_;
  absl::flat_hash_map<Address, OfAllocation> allocations_;
  absl::btree_map<Address, OfTensor> tensors_;  // By base. They do not overlap.
  size_t added_ = 0;
  // The work that no later access is known to be ordered after.
  std::vector<HappensBefore::Point> frontier_;
  // Accesses that are not indexed yet. One that is ordered after all others, as on a program's only
  // busy stream, cannot conflict, so indexing waits until an unordered access arrives.
  std::vector<Deferred> deferred_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_ACCESS_TABLE_H_
