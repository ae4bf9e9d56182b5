#include "core/kernels/plan/layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace cuvet::kernels {
namespace {

Range RangeOf(uint64_t address, const Layout& layout, int64_t Dimension::* stride,
              int64_t element_bytes) {
  Range range = {address, address + element_bytes};
  for (const Dimension& dim : layout.dims) {
    (dim.*stride < 0 ? range.begin : range.end) += (dim.size - 1) * dim.*stride;
  }
  return range;
}

bool Continues(const Dimension& inner, const Dimension& outer) {
  return outer.src == inner.src * inner.size && outer.dst == inner.dst * inner.size;
}

// Whether source addresses always increase when the innermost dimension varies fastest.
bool IsNested(const Layout& layout) {
  int64_t span = 1;
  for (const Dimension& dim : layout.dims) {
    if (dim.src < span) return false;
    span += (dim.size - 1) * dim.src;
  }
  return true;
}

bool VisitPieces(Layout layout, int64_t bytes, bool descends,
                 absl::FunctionRef<bool(const Layout&)> visit) {
  if (layout.count() <= bytes) return visit(layout);
  const Dimension outer = layout.dims.back();
  const int64_t thickness = std::max<int64_t>(bytes / (layout.count() / outer.size), 1);
  const int64_t pieces = DivideUp(outer.size, thickness);
  for (int64_t i = 0; i < pieces; ++i) {
    const int64_t start = (descends ? pieces - 1 - i : i) * thickness;
    Layout piece = {layout.src + start * outer.src, layout.dst + start * outer.dst, layout.dims};
    piece.dims.back().size = std::min(thickness, outer.size - start);
    if (!VisitPieces(Simplified(piece), bytes, descends, visit)) return false;
  }
  return true;
}

}  // namespace

int64_t Layout::count() const {
  int64_t count = 1;
  for (const Dimension& dim : dims) count *= dim.size;
  return count;
}

Range Layout::SrcRange(int64_t element_bytes) const {
  return RangeOf(src, *this, &Dimension::src, element_bytes);
}

Range Layout::DstRange(int64_t element_bytes) const {
  return RangeOf(dst, *this, &Dimension::dst, element_bytes);
}

bool Layout::IsFlat() const {
  return dims.empty() || (dims.size() == 1 && dims[0].src == 1 && dims[0].dst == 1);
}

Layout Simplified(Layout layout) {
  for (Dimension& dim : layout.dims) {
    if (dim.size == 1 || dim.src > 0 || (dim.src == 0 && dim.dst >= 0)) continue;
    layout.src += (dim.size - 1) * dim.src;
    layout.dst += (dim.size - 1) * dim.dst;
    dim = {dim.size, -dim.src, -dim.dst};
  }
  std::ranges::sort(layout.dims, {},
                    [](const Dimension& dim) { return std::tuple(dim.src, dim.dst, dim.size); });
  Layout merged = {layout.src, layout.dst};
  for (const Dimension& dim : layout.dims) {
    if (dim.size == 1) continue;
    const auto inner =
        std::ranges::find_if(merged.dims, [&](const Dimension& d) { return Continues(d, dim); });
    if (inner != merged.dims.end()) {
      inner->size *= dim.size;
    } else {
      merged.dims.push_back(dim);
    }
  }
  return merged;
}

Layout Swapped(Layout layout) {
  std::swap(layout.src, layout.dst);
  for (Dimension& dim : layout.dims) std::swap(dim.src, dim.dst);
  return Simplified(std::move(layout));
}

bool WritesAByteTwice(const PerDimension<Dimension>& dims, int64_t element_bytes) {
  int64_t bytes = element_bytes;
  int64_t span = element_bytes;
  for (const Dimension& a : dims) {
    if (a.size == 1) continue;
    if (std::abs(a.dst) < element_bytes) return true;
    for (const Dimension* b = dims.data(); b != &a; ++b) {
      if (b->size == 1) continue;
      const int64_t common = std::gcd(a.dst, b->dst);
      if (std::abs(b->dst) / common < a.size && std::abs(a.dst) / common < b->size) return true;
    }
    bytes *= a.size;
    span += (a.size - 1) * std::abs(a.dst);
  }
  return bytes > span;
}

int64_t Detour::BytesFor(const Layout& simplified) {
  int64_t bytes = 1;
  for (const Dimension& dim : simplified.dims) bytes *= dim.src != 0 ? dim.size : 1;
  return bytes;
}

Detour::Detour(const Layout& simplified, uint64_t scratch)
    : there{simplified.src, scratch}, back{scratch, simplified.dst} {
  int64_t stride = 1;
  for (const Dimension& dim : simplified.dims) {
    back.dims.push_back({dim.size, dim.src != 0 ? stride : 0, dim.dst});
    if (dim.src == 0) continue;
    there.dims.push_back({dim.size, dim.src, stride});
    stride *= dim.size;
  }
  there = Simplified(there);
  back = Simplified(back);
}

PackedResults PackResults(const Layout& reduction, uint64_t scratch, int64_t result_bytes,
                          std::optional<size_t> only_dim) {
  PackedResults packed = {
      result_bytes, {reduction.src, scratch, reduction.dims}, {scratch, reduction.dst}};
  for (Dimension& dim : packed.there.dims) {
    if (only_dim ? &dim == &packed.there.dims[*only_dim] : dim.is_reduced()) continue;
    packed.back.dims.push_back({dim.size, packed.bytes, dim.dst});
    dim.dst = std::exchange(packed.bytes, packed.bytes * dim.size);
  }
  packed.there = Simplified(packed.there);
  return packed;
}

void ForEachPiece(const Layout& layout, int64_t bytes,
                  absl::FunctionRef<bool(const Layout&)> visit) {
  const auto always = [&](auto compare) {
    return IsNested(layout) && compare(layout.dst, layout.src) &&
           std::ranges::all_of(layout.dims, [&](auto& dim) { return compare(dim.dst, dim.src); });
  };
  const bool ascends = !layout.SrcRange().Meets(layout.DstRange()) || always(std::less_equal());
  if (ascends || always(std::greater_equal())) {
    VisitPieces(layout, bytes, !ascends, visit);
  } else {
    visit(layout);
  }
}

bool ForEachPlace(const Layout& layout, size_t first,
                  absl::FunctionRef<bool(uint64_t dst, uint64_t src)> visit) {
  PerDimension<int64_t> index(layout.dims.size(), 0);
  uint64_t src = layout.src;
  uint64_t dst = layout.dst;
  while (visit(dst, src)) {
    for (size_t at = first;; ++at) {
      if (at >= layout.dims.size()) return true;
      const Dimension& dim = layout.dims[at];
      const int64_t steps = index[at] + 1 < dim.size ? 1 : -index[at];
      index[at] += steps;
      src += steps * dim.src;
      dst += steps * dim.dst;
      if (steps == 1) break;
    }
  }
  return false;
}

}  // namespace cuvet::kernels
