#ifndef CUVET_CORE_CHECKS_GUARD_HEAP_H_
#define CUVET_CORE_CHECKS_GUARD_HEAP_H_

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/checks/guard/canaries.h"
#include "core/checks/guard/quarantine.h"
#include "core/checks/guard/shared_pages.h"

namespace cuvet {

// Allocates one context's guarded memory, and keeps the overhead within guard_budget. A block is
// "fenced" if it has unmapped pages around it, and "padded" if it has only canaries.
class GuardedHeap {
 public:
  struct Settings {
    size_t budget_bytes = 0;
    bool uses_pages = true;
  };

  GuardedHeap(GuardDriver& driver, Quarantine& quarantine, CUcontext context, int device,
              Settings settings)
      : driver_(driver),
        quarantine_(quarantine),
        context_(context),
        device_(device),
        settings_(settings) {}

  // Returns a block that is fenced if the budget allows, or else padded, or else unguarded. Mapped
  // pages are preferred for all three, since a graph's copy node cannot be repointed between those
  // and cuMemAlloc's memory. Empty if the call should go to the driver as usual.
  std::optional<Block> Allocate(size_t bytes);
  // Frees a block that no work uses any more. Returns any damage to its canaries.
  std::vector<Damage> Release(Address user_start);
  // Frees a block without waiting, while other work may run. Call Inspect on the block first.
  void ReleaseBesideWork(Address user_start);

  // Waits briefly for a stream of the program's, and returns whether it became idle.
  bool WaitUntilIdle(CUstream stream);

  // A synchronous copy or fill may still be running when it returns. NoteSynchronousCall records
  // one, with the heap's context current, and AwaitSynchronousCalls waits for all recorded ones.
  void NoteSynchronousCall(CUstream stream);
  void AwaitSynchronousCalls();

  // Reads the canaries of at most Canaries::kBatchBlocks blocks. Empty if they cannot be read now.
  std::optional<std::vector<Damage>> Inspect(std::span<const Address> user_starts);

  // Grants or revokes access to this heap's memory for `peer`, a context on `device`.
  void SetPeer(CUcontext peer, int device, bool is_allowed);
  // This context and its peers: all whose work may use the memory.
  std::vector<CUcontext> Users();

  // Releases the mappings after the context has ended: unlike other resources, they outlive it.
  void ReleaseAfterContext();

  // Whether the driver refused the memory for the latest allocation.
  bool is_out_of_memory() const { return is_out_of_memory_; }
  CUcontext context() const { return context_; }
  int device() const { return device_; }
  size_t extra_bytes();

 private:
  // Keys freed pages kept for reuse: their size, and the user size whose canaries they hold, or 0.
  using SpareKey = std::pair<size_t, size_t>;

  bool Open();
  absl::flat_hash_map<size_t, CUevent> TakeEvents();
  std::optional<Block> Take(Address user_start);
  std::optional<Block> Fence(size_t bytes);
  std::optional<Block> Pad(size_t bytes);
  std::optional<Block> PlaceBare(size_t bytes);
  // Writes the canaries and returns the block, or else discards it.
  std::optional<Block> WithCanaries(const Block& block);
  // Allocates the `reserved` range of a block that has no pages of its own.
  Address TakeFromSharedPage(size_t bytes);
  void Discard(const Block& block, std::optional<CUstream> stream,
               bool has_intact_canaries = false);
  // Takes spare pages of the wanted size, preferably with the wanted canaries. Zero if none.
  Pages TakeSpare(SpareKey wanted);
  // Maps `pages`, which it takes over, at new addresses between unmapped ones. Zero creates pages.
  std::optional<Block> MapBetweenFences(size_t bytes, Pages pages);
  // Drops spare pages until `bytes` more overhead fits the budget. False if it cannot fit.
  bool MakeRoom(size_t bytes);
  void DropSpares(size_t bytes_to_keep);
  bool MapPages(const Block& block);
  void RetirePages(const Block& block, bool has_intact_canaries = false);

  GuardDriver& driver_;
  Quarantine& quarantine_;
  const CUcontext context_;
  const int device_;
  const Settings settings_;

  std::atomic<bool> is_out_of_memory_ = false;

  std::mutex events_mutex_;  // Never held across a call to the driver.
  absl::flat_hash_map<size_t, CUevent> after_synchronous_call_;  // By ThreadIndex.

  std::mutex mutex_;
  std::optional<Canaries> canaries_;
  size_t granularity_ = 0;  // Zero if nothing is fenced.
  absl::flat_hash_map<Address, Block> blocks_;
  SharedPages shared_pages_;
  size_t live_extra_bytes_ = 0;
  std::multimap<SpareKey, Pages> spares_;
  size_t spare_bytes_ = 0;

  std::mutex peers_mutex_;  // Lock order: `mutex_` first.
  absl::flat_hash_map<CUcontext, int> peers_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_HEAP_H_
