#include "core/operations/span.h"

namespace cuvet {
namespace {

constexpr size_t kMostRowsWalked = 1 << 22;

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

Address RowStart(const Span& span, size_t row) {
  return span.begin + row / span.extent.rows * span.slice_pitch +
         row % span.extent.rows * span.pitch;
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

bool ShareAByte(const Span& a, const Span& b) {
  if (a.end <= b.begin || b.end <= a.begin) return false;
  if (a.pitch == b.pitch && a.slice_pitch == b.slice_pitch) {
    return MeetsItself(a, Distance(a.begin, b.begin));
  }
  const size_t rows = a.extent.rows * a.extent.slices;
  for (size_t i = 0, j = 0; i < rows && j < rows && i + j < kMostRowsWalked;) {
    const Address row_a = RowStart(a, i);
    const Address row_b = RowStart(b, j);
    if (Distance(row_a, row_b) < a.extent.width) return true;
    ++(row_a < row_b ? i : j);
  }
  return false;
}

}  // namespace cuvet
