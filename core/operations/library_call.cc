#include "core/operations/library_call.h"

#include <algorithm>

namespace cuvet {

[[gnu::hot]] std::optional<Span> LibraryOperand::ToSpan() const {
  if (!IsUsed() || step < 0) return std::nullopt;
  const auto bytes = [&](__int128 elements) { return elements * element_bits / 8; };
  // No memory is this large, and the products below cannot overflow.
  constexpr int64_t kLargest = int64_t{1} << 56;
  if (std::max({length, lines, step, batch, stride}) > kLargest || stride < -kLargest)
    return std::nullopt;
  const __int128 to_last = bytes(static_cast<__int128>(batch - 1) * stride);
  const __int128 begin = address + std::min<__int128>(to_last, 0);
  const __int128 end = address + std::max<__int128>(to_last, 0) +
                       bytes(static_cast<__int128>(lines - 1) * step + length);
  if (begin < 0 || end <= begin || end > UINTPTR_MAX) return std::nullopt;
  const Extent extent{static_cast<size_t>(bytes(length)),
                      static_cast<size_t>(step != 0 ? lines : 1),
                      static_cast<size_t>(stride != 0 ? batch : 1)};
  const auto pitch = extent.rows > 1 ? static_cast<size_t>(bytes(step)) : extent.width;
  return Span{
      static_cast<Address>(begin), static_cast<Address>(end), extent, pitch,
      extent.slices > 1 ? static_cast<size_t>(bytes(std::abs(stride))) : pitch * extent.rows};
}

}  // namespace cuvet
