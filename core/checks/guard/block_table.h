#ifndef CUVET_CORE_CHECKS_GUARD_BLOCK_TABLE_H_
#define CUVET_CORE_CHECKS_GUARD_BLOCK_TABLE_H_

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "core/checks/guard/heap.h"
#include "core/operations/call.h"
#include "core/state/launch/kernel.h"
#include "core/state/memory/address_space.h"

namespace cuvet {

// The launches that were given a block and so may have overrun it. They are forgotten once they
// have finished and its canaries are found intact.
struct Exposure {
  ContextId context = ContextId::kNone;
  StreamId stream = StreamId::kNone;  // kNone if they were on several streams.
  Ticks first = 0;                    // Zero if there are no such launches.
  Ticks last = 0;
  Ticks inspected = 0;
  bool is_watched = false;  // Whether any of the launches is watched. See BlockTable::WatchLonger.

  void Add(const Exposure& later);
};

// What a wait has proved: the work enqueued before `time` has finished, on `stream` or, if that is
// kNone, in the whole context.
struct Completion {
  ContextId context = ContextId::kNone;
  StreamId stream = StreamId::kNone;
  Ticks time = 0;

  bool Covers(const Exposure& exposure) const {
    return exposure.context == context && exposure.last < time &&
           (stream == StreamId::kNone || stream == exposure.stream);
  }
};

// Maps addresses to the live blocks of all contexts, and tracks which launches were given each. Its
// lock is never held across a call to the driver.
class BlockTable : public OwnAllocations {
 public:
  struct Entry {
    Block block;
    std::shared_ptr<GuardedHeap> heap;
    Exposure exposure;
  };

  explicit BlockTable(const Quarantine& quarantine) : quarantine_(quarantine) {}

  void Add(const Block& block, std::shared_ptr<GuardedHeap> heap);
  // Returns the block's entry. Its addresses stay in the table, as invalid ones, until Remove.
  std::optional<Entry> MarkFreed(Address user_start);
  void Remove(const Block& block);
  void RemoveAllOf(const GuardedHeap& heap);

  // The block whose reserved range contains the address. If cuvet reserved the address but no block
  // has it, as in the gaps of a shared page, the entry is empty and has no heap.
  std::optional<Entry> Find(Address address) const;

  std::optional<Allocation> Describe(Address address) const override;
  std::optional<Address> FencedStartNear(Address address) const override;

  // Watches many more launches of `kernel`. Canaries are read before and after a watched launch, to
  // tell it from its neighbours. Each kernel's first few are watched, as most overruns recur.
  void WatchLonger(KernelId kernel);
  // The launch's blocks whose canaries should be read before it, once its stream is idle.
  std::vector<Entry> DueBefore(const Launch& launch, const Call& call);

  void Expose(const Launch& launch, const Call& call);
  void ExposeToGraph(const Call& call);

  bool has_exposure() const { return has_exposure_.load(std::memory_order_relaxed); }
  // Up to `most` blocks whose canaries are worth reading after this wait, the longest unread first.
  std::vector<Entry> Due(const Completion& completion, size_t most);
  // The blocks of `heap` that have canaries. A null `heap` means every heap.
  std::vector<Entry> WithCanaries(const GuardedHeap* heap);
  // Records that a read of the block's canaries began at `time`.
  void MarkInspected(Address user_start, Ticks time, const Completion& completion);

 private:
  const Entry* Containing(Address address) const;
  Entry WithExposure(const Entry& entry) const;
  void SpreadReplays();
  void ForgetCanaries(const Block& block);
  // Calls `visit` with the user address of each block with canaries that an argument points into.
  template <typename Visit>
  void ForEachGiven(const Launch& launch, const Kernel& kernel, Visit visit) const;
  int& WatchesLeft(KernelId kernel);

  const Quarantine& quarantine_;
  mutable std::mutex mutex_;
  // By last reserved byte. The exposures are in `exposed_` instead.
  absl::btree_map<Address, Entry> entries_;
  absl::flat_hash_map<Address, Exposure> exposed_;  // By the program's address.
  // Recently freed fenced blocks. A fault may surface in a free, while State still has the block.
  std::deque<Block> lately_removed_;
  // Graph launches. What they touch is not known, so the next wait applies them to every block.
  Exposure replays_;
  // The blocks with canaries, by the backing's last byte. Kept apart so that launches search less.
  absl::btree_map<Address, AddressRange> with_canaries_;
  absl::flat_hash_map<KernelId, int> watches_left_;
  std::atomic<bool> has_canaries_ = false;
  std::atomic<bool> has_exposure_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_BLOCK_TABLE_H_
