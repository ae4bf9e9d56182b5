#ifndef CUVET_CORE_STATE_KERNEL_TABLE_H_
#define CUVET_CORE_STATE_KERNEL_TABLE_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "core/base/read_mostly_mutex.h"
#include "core/base/thread_cache.h"
#include "core/state/kernel.h"

namespace cuvet {

// The kernel behind each launched handle. A Kernel is kept once for its name and layout and is
// never freed, so its address is its id.
class KernelTable {
 public:
  explicit KernelTable(Driver& driver) : driver_(driver) {}

  const Kernel& Find(CUfunction handle) const {
    return *cache_.Get(reinterpret_cast<Address>(handle), [&] { return FindUncached(handle); });
  }

  // Call before code is unloaded: afterwards, another thread may already have been given the same
  // handle for a kernel with fewer arguments.
  void ForgetHandles();

 private:
  const Kernel* FindUncached(CUfunction handle) const;

  Driver& driver_;
  ReadMostlyMutex mutex_;
  mutable absl::flat_hash_map<CUfunction, const Kernel*> by_handle_;
  mutable absl::node_hash_map<std::string, Kernel> by_signature_;
  ThreadCache<const Kernel*, 512> cache_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_KERNEL_TABLE_H_
