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

// One context's guarded memory, and the budget for what that takes beyond the program's own.
class Heap {
 public:
  struct Settings {
    size_t budget_bytes = 0;
    bool uses_pages = true;
  };

  Heap(GuardDriver& driver, Quarantine& quarantine, CUcontext context, int device,
       Settings settings)
      : driver_(driver),
        quarantine_(quarantine),
        context_(context),
        device_(device),
        settings_(settings) {}

  // Fenced if the budget allows, or else padded, or else bare. All three are in mapped pages, since
  // a graph's copy cannot be repointed between those and cuMemAlloc's memory. Empty if the driver
  // is to be asked as usual.
  std::optional<Block> Allocate(size_t bytes);
  // For a block that no work uses any more. Returns what its canaries showed.
  std::vector<Damage> Release(Address user_start);
  // The same while other work may be running, once Inspect has read the canaries. It never waits.
  void ReleaseBesideWork(Address user_start);

  // Waits a moment for the program's stream to finish its work.
  bool FallsIdle(CUstream stream);

  // A synchronous copy or fill may still be under way when it returns. In the heap's context, the
  // first notes such a call on `stream`, and the second waits for all that were noted.
  void NoteSynchronousCall(CUstream stream);
  void AwaitSynchronousCalls();

  // Of at most Canaries::kBatchBlocks. Empty if they cannot be read now.
  std::optional<std::vector<Damage>> Inspect(std::span<const Address> user_starts);

  // Lets `peer`, a context on `device`, reach this one's memory, or ends that.
  void SetPeer(CUcontext peer, int device, bool is_allowed);
  // This context and its peers: all whose work may use the memory.
  std::vector<CUcontext> Users();

  // Mappings, unlike all else here, outlive their context.
  void ReleaseAfterContext();

  // Whether the driver refused the memory for the latest allocation.
  bool is_out_of_memory() const { return is_out_of_memory_; }
  CUcontext context() const { return context_; }
  int device() const { return device_; }
  size_t extra_bytes();

 private:
  // The size of spare pages, and of the allocation whose canaries they still hold, or zero.
  using SpareKey = std::pair<size_t, size_t>;

  bool Open();
  absl::flat_hash_map<size_t, CUevent> TakeEvents();
  std::optional<Block> Take(Address user_start);
  std::optional<Block> Fence(size_t bytes);
  std::optional<Block> Pad(size_t bytes);
  std::optional<Block> PlaceBare(size_t bytes);
  // These two take and return a block's `reserved` range, if it has no pages of its own.
  Address TakeFromSharedPage(size_t bytes);
  void ReturnUnfenced(const Block& block, std::optional<CUstream> stream);
  // Zero if there are none.
  Pages TakeSpare(SpareKey wanted);
  // At new addresses, between unmapped ones. It takes over `pages`, or with zero makes them.
  std::optional<Block> MapBetweenFences(size_t bytes, Pages pages);
  // Gives up spare pages, if that brings the extra memory within the budget.
  bool MakeRoom(size_t bytes);
  void DropSpares(size_t bytes_to_keep);
  bool MapPages(const Block& block);
  void RetirePages(const Block& block, bool has_intact_canaries);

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

  std::mutex peers_mutex_;  // Taken after the other.
  absl::flat_hash_map<CUcontext, int> peers_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_HEAP_H_
