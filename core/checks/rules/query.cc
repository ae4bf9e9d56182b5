// Rules for calls that query a pointer or a symbol, such as cudaPointerGetAttributes.
#include "core/checks/common/pointer.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

// With more live memory than this, too many 32-bit numbers match some address's low half by chance.
constexpr size_t kSparseBytes = 256 << 20;

size_t LiveBytes(const State& state) {
  size_t bytes = 0;
  state.memory().table().ForEach([&](const Allocation& allocation) { bytes += allocation.size; });
  return bytes;
}

}  // namespace

MaybeFinding Check(const PointerQuery& query, const Call& call, const State& state) {
  if (query.is_symbol) return CheckSymbol(query.address, call, state);
  // Only truncation is reported: libraries query arbitrary pointers to find out what they are.
  const bool is_narrow = query.address <= UINT32_MAX || ~query.address <= INT32_MAX;
  if (!is_narrow || query.address < kLowestAddress) return std::nullopt;
  MaybeFinding found = CheckTruncation(Pointer("the pointer", query.address, state), state);
  if (!found) return std::nullopt;
  const Subject& origin = found->subjects.front();
  if (origin.address == origin.allocation.base) return found;
  found->severity = Severity::kWarning;
  return LiveBytes(state) <= kSparseBytes ? found : std::nullopt;
}

}  // namespace cuvet
