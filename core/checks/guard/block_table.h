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
#include "core/state/launch/kernel.h"
#include "core/checks/guard/heap.h"
#include "core/operations/call.h"
#include "core/state/memory/address_space.h"

namespace cuvet {

// The launches that were given a block, and have not been seen to finish and leave it intact.
struct Exposure {
  ContextId context = ContextId::kNone;
  StreamId stream = StreamId::kNone;  // None if there were several.
  Ticks first = 0;                    // Zero if there are no such launches.
  Ticks last = 0;
  Ticks inspected = 0;
  bool is_watched = false;  // Whether one of them is to be told apart from its neighbours.

  void Add(const Exposure& later);
};

// What a wait has proved: the stream's work, or with none the context's, from before `time` is
// done.
struct Completion {
  ContextId context = ContextId::kNone;
  StreamId stream = StreamId::kNone;
  Ticks time = 0;

  bool Covers(const Exposure& exposure) const {
    return exposure.context == context && exposure.last < time &&
           (stream == StreamId::kNone || stream == exposure.stream);
  }
};

// The live blocks of all contexts. Its lock is never held across a call to the driver.
class BlockTable : public OwnAllocations {
 public:
  struct Entry {
    Block block;
    std::shared_ptr<Heap> heap;
    Exposure exposure;
  };

  explicit BlockTable(const Quarantine& quarantine) : quarantine_(quarantine) {}

  void Add(const Block& block, std::shared_ptr<Heap> heap);
  // The block's addresses stay here, as those of no memory, until it is removed.
  std::optional<Entry> MarkFreed(Address user_start);
  void Remove(const Block& block);
  void RemoveAllOf(const Heap& heap);

  // The block whose reserved range has the address. Where cuvet holds the address for no block, as
  // in the gaps of a shared page, the entry is empty and has no heap.
  std::optional<Entry> Find(Address address) const;

  std::optional<Allocation> Describe(Address address) const override;
  std::optional<Address> FencedStartNear(Address address) const override;

  // A watched launch is told apart from those that use its blocks before and after it. Each kernel
  // is watched for its first few, since most overruns happen every time.
  void WatchLonger(KernelId kernel);
  // The launch's blocks that should be read before it, once its stream is idle.
  std::vector<Entry> DueBefore(const Launch& launch, const Call& call);

  void Expose(const Launch& launch, const Call& call);
  void ExposeToGraph(const Call& call);

  bool has_exposure() const { return has_exposure_.load(std::memory_order_relaxed); }
  // The exposed blocks of which a look after this wait may tell something new, stalest first.
  std::vector<Entry> Due(const Completion& completion, size_t most);
  // With null, of every heap.
  std::vector<Entry> WithCanaries(const Heap* heap);
  // For a look that began at `time`.
  void MarkInspected(Address user_start, Ticks time, const Completion& completion);

 private:
  using Entries = absl::btree_map<Address, Entry>;

  const Entry* Containing(Address address) const;
  Entry WithExposure(const Entry& entry) const;
  void SpreadReplays();
  void ForgetCanaries(const Block& block);
  // Visits the program's address of each block with canaries that the launch is given.
  template <typename Visit>
  void ForEachGiven(const Launch& launch, const Kernel& kernel, Visit visit) const;
  int& WatchesLeft(KernelId kernel);

  const Quarantine& quarantine_;
  mutable std::mutex mutex_;
  Entries entries_;  // By the last reserved byte. Their exposures are kept apart.
  absl::flat_hash_map<Address, Exposure> exposed_;  // By the program's address.
  // A fault may surface in a free, after its block has gone from here but not from the state.
  std::deque<Block> lately_removed_;
  // A replay does not say what it touches, and so exposes every block, at the next wait.
  Exposure replays_;
  // Apart from the entries, so that a launch searches little. By the last byte of the backing.
  absl::btree_map<Address, AddressRange> with_canaries_;
  absl::flat_hash_map<KernelId, int> watches_left_;
  std::atomic<bool> has_canaries_ = false;
  std::atomic<bool> has_exposure_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_BLOCK_TABLE_H_
