#include "core/state/launch/kernel_table.h"

#include "absl/strings/str_cat.h"
#include "core/base/thread_stack.h"

namespace cuvet {

SharedKernel KernelTable::FindUncached(CUfunction handle) const {
  {
    const ReadLock lock(mutex_);
    if (const auto known = by_handle_.find(handle); known != by_handle_.end()) return known->second;
  }
  const KernelDescription description =
      handle != nullptr ? driver_.DescribeKernel(handle) : KernelDescription{};
  std::string signature = description.symbol;
  for (const auto [offset, size] : description.parameters) {
    absl::StrAppend(&signature, " ", offset, "+", size);
  }
  const WriteLock lock(mutex_);
  Entry& entry = by_signature_[signature];
  if (entry.kernel == nullptr) {
    WithLargeStack(
        [&] { entry.kernel = std::make_shared<Kernel>(description, KernelId{++last_id_}); });
    by_id_[entry.kernel->id] = entry.kernel;
  }
  entry.round = round_;
  return by_handle_[handle] = entry.kernel;
}

SharedKernel KernelTable::FindById(KernelId id) const {
  const ReadLock lock(mutex_);
  const auto known = by_id_.find(id);
  return known != by_id_.end() ? known->second : dropped_;
}

void KernelTable::ForgetHandles() {
  const WriteLock lock(mutex_);
  by_handle_.clear();
  cache_.Invalidate();
  if (std::exchange(last_id_before_round_, last_id_) == last_id_) return;
  ++round_;
  absl::erase_if(by_signature_, [&](const auto& signature_and_entry) {
    const Entry& entry = signature_and_entry.second;
    if (entry.round + kRoundsKept >= round_) return false;
    if (entry.kernel != nullptr) by_id_.erase(entry.kernel->id);
    return true;
  });
}

}  // namespace cuvet
