#ifndef CUVET_CORE_RULES_SPAN_H_
#define CUVET_CORE_RULES_SPAN_H_

#include <optional>

#include "core/state/operations.h"

namespace cuvet {

// The bytes that one side of a copy or fill touches: slices of rows.
struct Span {
  // Empty if the arithmetic overflows. `extent` must not be empty. As in the driver, a pitch or
  // slice height of zero means tightly packed.
  static std::optional<Span> Of(const Operand& operand, const Extent& extent) {
    Span span{.extent = extent};
    span.pitch = operand.pitch != 0 ? operand.pitch : extent.width;
    const size_t slice_rows = operand.slice_rows != 0 ? operand.slice_rows : extent.rows;
    bool overflow = false;
    const auto offset = [&](size_t x, size_t y, size_t z) {
      size_t sum = 0;
      overflow |=
          __builtin_mul_overflow(z, slice_rows, &sum) || __builtin_add_overflow(sum, y, &sum) ||
          __builtin_mul_overflow(sum, span.pitch, &sum) || __builtin_add_overflow(sum, x, &sum);
      return sum;
    };
    const size_t bytes = offset(extent.width, extent.rows - 1, extent.slices - 1);
    const size_t skipped = offset(operand.x, operand.y, operand.z);
    overflow |= bytes > PTRDIFF_MAX ||
                __builtin_add_overflow(operand.address, skipped, &span.begin) ||
                __builtin_add_overflow(span.begin, bytes, &span.end);
    span.slice_pitch = slice_rows * span.pitch;
    return overflow ? std::nullopt : std::optional(span);
  }

  size_t bytes() const { return end - begin; }
  bool has_rows() const { return extent.rows > 1 || extent.slices > 1; }
  // Whether its rows are apart and ascending, as the rest of this file assumes.
  bool IsOrdered() const {
    return (!has_rows() || extent.width <= pitch) &&
           (extent.slices == 1 || extent.rows * pitch <= slice_pitch);
  }

  Address begin = 0;
  Address end = 0;
  Extent extent;
  size_t pitch = 0;
  size_t slice_pitch = 0;
};

// Whether a byte is in both spans, which have the same extent. Spans of different pitches that
// interleave for millions of rows are taken to be apart.
bool ShareAByte(const Span& a, const Span& b);

}  // namespace cuvet

#endif  // CUVET_CORE_RULES_SPAN_H_
