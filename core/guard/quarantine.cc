#include "core/guard/quarantine.h"

namespace cuvet {

AddressRange Quarantine::TakeOldest() {
  const AddressRange oldest = ranges_.front();
  ranges_.pop_front();
  bytes_ -= oldest.size;
  return oldest;
}

Address Quarantine::Reserve(size_t bytes, size_t alignment) {
  const std::lock_guard lock(mutex_);
  // A range that is about to leave spares the driver two calls.
  if (ranges_.size() == kMostRanges && ranges_.front().size == bytes &&
      ranges_.front().start % alignment == 0) {
    return TakeOldest().start;
  }
  if (const Address start = driver_.Reserve(bytes, alignment)) return start;
  Trim(0);
  return driver_.Reserve(bytes, alignment);
}

void Quarantine::Add(AddressRange range) {
  const std::lock_guard lock(mutex_);
  ranges_.push_back(range);
  bytes_ += range.size;
  Trim(kMostBytes);
}

void Quarantine::Trim(size_t most_bytes) {
  while (ranges_.size() > kMostRanges || bytes_ > most_bytes) {
    const AddressRange oldest = TakeOldest();
    driver_.Unreserve(oldest.start, oldest.size);
  }
}

}  // namespace cuvet
