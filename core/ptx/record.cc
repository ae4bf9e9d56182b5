#include "core/ptx/record.h"

#include <algorithm>

namespace cuvet::ptx {
namespace {

BadAccess::Dimensions Unflatten(uint64_t number, const BadAccess::Dimensions& extent) {
  BadAccess::Dimensions index = {};
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const uint64_t length = std::max<uint32_t>(extent[axis], 1);
    index[axis] = number % length;
    number /= length;
  }
  return index;
}

}  // namespace

Record CopyRecord(const volatile Record& record) {
  // Several threads may have found the record empty, and overwrite each other between two reads.
  Record copy;
  do {
    copy.who = record.who;
    copy.offset = record.offset;
  } while (copy.who != record.who);
  return copy;
}

std::optional<BadAccess> ReadRecord(const volatile Record& record,
                                    const BadAccess::Dimensions& grid,
                                    const BadAccess::Dimensions& block) {
  const Record copy = CopyRecord(record);
  const uint64_t site = copy.who % (1 << Record::kSiteBits);
  if (site == 0) return std::nullopt;
  const uint64_t place = copy.who >> Record::kSiteBits;
  return BadAccess{.site = static_cast<int>(site - 1),
                   .offset = copy.offset,
                   .thread = Unflatten(place % (1 << Record::kThreadBits), block),
                   .block = Unflatten(place >> Record::kThreadBits, grid)};
}

}  // namespace cuvet::ptx
