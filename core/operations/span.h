#ifndef CUVET_CORE_OPERATIONS_SPAN_H_
#define CUVET_CORE_OPERATIONS_SPAN_H_

#include <optional>

#include "core/operations/operations.h"

namespace cuvet {

// The bytes that one side of a copy or fill touches: slices of rows.
struct Span {
  // Empty if the arithmetic overflows. `extent` must not be empty. As in the driver, a pitch or
  // slice height of zero means tightly packed.
  static std::optional<Span> Of(const Operand& operand, const Extent& extent);

  size_t bytes() const { return end - begin; }
  bool has_rows() const { return extent.rows > 1 || extent.slices > 1; }
  // Whether the rows are disjoint and ascending, as ShareAByte assumes.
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

// Whether a byte is in both spans. Spans of different shapes are compared row by row, and are taken
// to be apart if the first `most_rows` of the one with fewer rows miss the other.
bool ShareAByte(const Span& a, const Span& b, size_t most_rows = 1 << 22);

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_SPAN_H_
