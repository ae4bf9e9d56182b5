#include "core/state/kernel_table.h"

#include "absl/strings/str_cat.h"

namespace cuvet {

const Kernel* KernelTable::FindUncached(CUfunction handle) const {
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
  return by_handle_[handle] = &by_signature_.try_emplace(signature, description).first->second;
}

void KernelTable::ForgetHandles() {
  const WriteLock lock(mutex_);
  by_handle_.clear();
  cache_.Invalidate();
}

}  // namespace cuvet
