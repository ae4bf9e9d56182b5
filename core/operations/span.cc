#include "core/operations/span.h"

#include <algorithm>

namespace cuvet {
namespace {

size_t Distance(size_t a, size_t b) { return a > b ? a - b : b - a; }

// Whether one slice of `span` overlaps itself moved by `shift`. Only two rows can be near enough.
bool SliceMeetsItself(const Span& span, size_t shift) {
  const auto [width, rows, slices] = span.extent;
  if (rows == 1) return shift < width;
  const size_t row = shift / span.pitch;
  const size_t within = shift % span.pitch;
  return (row < rows && within < width) || (row + 1 < rows && span.pitch - within < width);
}

bool MeetsItself(const Span& span, size_t shift) {
  if (span.extent.slices == 1) return SliceMeetsItself(span, shift);
  const size_t nearest = shift / span.slice_pitch;
  for (size_t slice = nearest; slice <= nearest + 1 && slice < span.extent.slices; ++slice) {
    if (SliceMeetsItself(span, Distance(shift, slice * span.slice_pitch))) return true;
  }
  return false;
}

size_t RowsOf(const Span& span) { return span.extent.rows * span.extent.slices; }

bool HaveSameShape(const Span& a, const Span& b) {
  return a.extent.width == b.extent.width && a.extent.rows == b.extent.rows &&
         a.extent.slices == b.extent.slices && a.pitch == b.pitch && a.slice_pitch == b.slice_pitch;
}

// Whether both are columns of one matrix, and apart in each row.
bool AreSeparateColumns(const Span& a, const Span& b) {
  if (a.extent.slices > 1 || b.extent.slices > 1 || a.pitch != b.pitch) return false;
  const size_t shift = (b.begin % a.pitch + a.pitch - a.begin % a.pitch) % a.pitch;
  return shift >= a.extent.width && shift + b.extent.width <= a.pitch;
}

// The index of the first item that ends after `address`, among `count` items of `bytes` each that
// start `pitch` apart from `begin`.
size_t FirstEndingAfter(Address address, Address begin, size_t bytes, size_t pitch, size_t count) {
  if (address < begin + bytes) return 0;
  return count == 1 ? 1 : (address - begin - bytes) / pitch + 1;
}

bool Touches(const Span& span, Address begin, Address end) {
  const auto& [width, rows, slices] = span.extent;
  const size_t slice = FirstEndingAfter(begin, span.begin, (rows - 1) * span.pitch + width,
                                        span.slice_pitch, slices);
  if (slice >= slices) return false;
  const Address first_row = span.begin + slice * span.slice_pitch;
  return first_row + FirstEndingAfter(begin, first_row, width, span.pitch, rows) * span.pitch < end;
}

}  // namespace

std::optional<Span> Span::Of(const Operand& operand, const Extent& extent) {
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

bool ShareAByte(const Span& a, const Span& b, size_t most_rows) {
  if (a.end <= b.begin || b.end <= a.begin) return false;
  if (HaveSameShape(a, b)) return MeetsItself(a, Distance(a.begin, b.begin));
  if (AreSeparateColumns(a, b)) return false;
  if (RowsOf(a) > RowsOf(b)) return ShareAByte(b, a, most_rows);
  for (size_t row = 0; row < std::min(RowsOf(a), most_rows); ++row) {
    const Address begin =
        a.begin + row / a.extent.rows * a.slice_pitch + row % a.extent.rows * a.pitch;
    if (Touches(b, begin, begin + a.extent.width)) return true;
  }
  return false;
}

}  // namespace cuvet
