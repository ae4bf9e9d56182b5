#ifndef CUVET_CORE_STATE_LAUNCH_KERNEL_TABLE_H_
#define CUVET_CORE_STATE_LAUNCH_KERNEL_TABLE_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/base/read_mostly_mutex.h"
#include "core/base/thread_cache.h"
#include "core/state/launch/kernel.h"

namespace cuvet {

// Maps function handles to Kernels, with one Kernel for each name and parameter layout. A Kernel
// outlives its module for a while, so that past launches can still be described.
class KernelTable {
 public:
  // A kernel is dropped after this many rounds without a launch. A round ends when code is
  // unloaded, if a new kernel was launched during it.
  static constexpr uint64_t kRoundsKept = 64;

  explicit KernelTable(Driver& driver) : driver_(driver) {}

  const Kernel& Find(CUfunction handle) const {
    return *cache_.Get(reinterpret_cast<Address>(handle), [&] { return FindUncached(handle); });
  }

  // A kernel that has been dropped has no name and no arguments.
  SharedKernel FindById(KernelId id) const;

  // Call before code is unloaded: afterwards, another thread may already have been given the same
  // handle for a kernel with fewer arguments.
  void ForgetHandles();

 private:
  struct Entry {
    SharedKernel kernel;
    uint64_t round = 0;  // The latest round in which the kernel was launched.
  };

  SharedKernel FindUncached(CUfunction handle) const;

  Driver& driver_;
  ReadMostlyMutex mutex_;
  mutable absl::flat_hash_map<CUfunction, SharedKernel> by_handle_;
  mutable absl::flat_hash_map<std::string, Entry> by_signature_;
  mutable absl::flat_hash_map<KernelId, SharedKernel> by_id_;
  mutable uint32_t last_id_ = 0;
  uint32_t last_id_before_round_ = 0;
  uint64_t round_ = 0;
  const SharedKernel dropped_ = std::make_shared<Kernel>(KernelDescription{});
  ThreadCache<SharedKernel, 512> cache_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_KERNEL_TABLE_H_
