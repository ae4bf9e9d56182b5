// Where each element of a copy or reduction comes from and goes to.
#ifndef CUVET_CORE_KERNELS_PLAN_LAYOUT_H_
#define CUVET_CORE_KERNELS_PLAN_LAYOUT_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

namespace cuvet::kernels {

template <typename T>
using PerDimension = absl::InlinedVector<T, 10>;

constexpr int64_t DivideUp(int64_t n, int64_t divisor) { return (n + divisor - 1) / divisor; }

struct Dimension {
  bool is_reduced() const { return dst == 0; }

  int64_t size = 1;
  int64_t src = 0;  // Strides, in bytes.
  int64_t dst = 0;
};

// The half-open range of addresses that a strided view spans.
struct Range {
  bool Meets(const Range& other) const { return begin < other.end && other.begin < end; }

  uint64_t begin = 0;
  uint64_t end = 0;
};

// The addresses and dimensions of a copy or reduction, which has at least one element. A copy's
// layout counts bytes: the bytes of an element are one more dimension, of stride 1.
struct Layout {
  int64_t count() const;
  Range SrcRange(int64_t element_bytes = 1) const;
  Range DstRange(int64_t element_bytes = 1) const;
  // For a simplified copy: whether both sides are contiguous and in the same order, as for memcpy.
  bool IsFlat() const;

  uint64_t src = 0;
  uint64_t dst = 0;
  PerDimension<Dimension> dims;
};

// An equivalent layout with the fewest dimensions, sorted by their non-negative source strides.
Layout Simplified(Layout layout);

// Exchanges source and destination, and simplifies the result.
Layout Swapped(Layout layout);

// Whether two elements of the destination certainly share a byte. It is exact for up to two
// dimensions whose strides are multiples of the element's size; the full question is NP-complete.
bool WritesAByteTwice(const PerDimension<Dimension>& dims, int64_t element_bytes);

// Splits a copy in two: `there` packs the source into scratch memory, and `back` unpacks it.
struct Detour {
  static int64_t BytesFor(const Layout& simplified);
  Detour(const Layout& simplified, uint64_t scratch);

  Layout there;
  Layout back;
};

// A reduction whose results go to scratch memory first, packed in the order of the source.
struct PackedResults {
  int64_t bytes = 0;
  Layout there;  // The reduction into scratch memory.
  Layout back;   // The copy from scratch memory to the destination.
};
// Given `only_dim`, `there` reduces that dimension alone, and `back` the other reduced ones.
PackedResults PackResults(const Layout& reduction, uint64_t scratch, int64_t result_bytes,
                          std::optional<size_t> only_dim = {});

// Cuts a simplified copy into pieces of at most `bytes`, ordered so that no piece overwrites what a
// later one reads. If no safe order is found, the copy stays whole. Stops if `visit` returns false.
void ForEachPiece(const Layout& layout, int64_t bytes,
                  absl::FunctionRef<bool(const Layout&)> visit);

// Visits the addresses of each index in the dimensions from `first` on, while `visit` returns true.
bool ForEachPlace(const Layout& layout, size_t first,
                  absl::FunctionRef<bool(uint64_t dst, uint64_t src)> visit);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_LAYOUT_H_
