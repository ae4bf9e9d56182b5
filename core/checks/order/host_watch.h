#ifndef CUVET_CORE_CHECKS_ORDER_HOST_WATCH_H_
#define CUVET_CORE_CHECKS_ORDER_HOST_WATCH_H_

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/per_thread.h"
#include "core/checks/order/access_table.h"

namespace cuvet {

// Protects the pages of pinned memory while a copy may be using them, so that the host's accesses
// show. The GPU is not affected. Thread-safe, and it touches no watched memory itself.
class HostWatch {
 public:
  static constexpr size_t kMostCopies = 256;

  // `copy` has a span in pinned memory. If it writes, the host may not even read.
  void Add(const MemoryAccess& copy);
  void RemoveIf(absl::FunctionRef<bool(const MemoryAccess&)> is_over);
  void Clear() {
    RemoveIf([](const MemoryAccess&) { return true; });
  }
  // Lifts all protection, and adds no more. Returns false if that was already done.
  bool StopForGood();

  bool empty() const { return count_.load(std::memory_order_relaxed) == 0; }

  // Makes the memory accessible, and returns the copy that the access races with, if any. An access
  // to a neighbour in the same page ends the watch of that page.
  std::optional<MemoryAccess> Admit(const HostAccess& access);
  // Whether this thread has faulted at the address before, and nothing was protected since. Then it
  // is the program that has protected the page.
  bool IsRepeatedFault(Address address);

 private:
  void RemoveLocked(absl::FunctionRef<bool(const MemoryAccess&)> is_over);
  // Protects the pages of the copies that share one with `span`.
  void ProtectAround(const Span& span) const;

  std::mutex mutex_;
  std::vector<MemoryAccess> copies_;
  std::atomic<size_t> count_ = 0;
  mutable uint64_t protections_ = 0;
  PerThread<std::pair<Address, uint64_t>> last_fault_;  // With protections_ at that time.
  std::atomic<bool> has_stopped_ = false;
  int system_calls_ = 0;  // Those on pinned memory that have not returned.
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_HOST_WATCH_H_
