#include "core/kernels/plan/reduce_shape.h"

#include <algorithm>

#include "core/base/processor.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

// The contiguous bytes that a tile aims to read. Long runs are fastest. Column reductions use
// shorter runs, for fewer partial results; a source that fits in L2 shorter still, for more blocks.
constexpr int64_t kRunBytes = 4096;
constexpr int64_t kColumnRunBytes = 1024;
constexpr int64_t kShortestRunBytes = 256;
constexpr int64_t kCachedRunBytes = 64;
constexpr int64_t kCachedBytes = 16 << 20;
// Above these sizes, a result has enough elements to share among several workers.
constexpr int64_t kMostShortElements = 24;
constexpr int64_t kMostShortNarrowBytes = 64;
constexpr int64_t kFewestTilesPerBlock = 4;
// The lanes of a row longer than this already cover all shared-memory banks.
constexpr int64_t kLongestSpreadRow = 512;

bool IsComplex(cuvet_type type) { return kTypes[type].accumulated == CUVET_COMPLEX128; }

// Grows the tile along either the kept or the reduced dimensions, of which it may span two.
class Side {
 public:
  Side(const Layout& layout, bool is_reduced, Tiling& tiling) : tiling_(tiling) {
    for (int dim = 0; dim < std::ssize(layout.dims); ++dim) {
      if (layout.dims[dim].is_reduced() != is_reduced) continue;
      dims_.push_back(dim);
      whole_count_ *= layout.dims[dim].size;
    }
  }

  size_t dimensions() const { return dims_.size(); }
  int64_t whole_count() const { return whole_count_; }
  PerDimension<int> Order() const { return tiling_.SlotsFirst(dims_, 2); }

  // The product of the tile's extents in these dimensions.
  int64_t count() const {
    int64_t count = 1;
    for (const int dim : dims_) count *= tiling_.extent(dim);
    return count;
  }

  void Grow(int dim, int64_t wanted, int64_t most) {
    const auto others = std::ranges::count_if(
        dims_, [&](int other) { return other != dim && tiling_.extent(other) > 1; });
    if (others < 2) tiling_.Grow(dim, std::min(wanted, most / (count() / tiling_.extent(dim))));
  }

  void Fill(int64_t most) {
    for (const int dim : dims_) Grow(dim, most, most);
  }

 private:
  Tiling& tiling_;
  PerDimension<int> dims_;
  int64_t whole_count_ = 1;
};

// Whether rows are long enough that 16-byte reads outweigh handling their unaligned ends.
bool HasLongRows(const ReduceJob& job) {
  const int64_t bytes = BytesOf(job.src_type);
  const auto& dims = job.layout.dims;
  const auto first = std::ranges::find_if(dims, &Dimension::is_reduced);
  if (first == dims.end() || first->src != bytes || IsComplex(job.src_type)) return false;
  const int64_t row_bytes = first->size * bytes;
  const bool is_alone = std::ranges::count_if(dims, &Dimension::is_reduced) == 1;
  const int64_t fewest_chunks = bytes < 4 ? 3 : is_alone ? 6 : 16;
  const int64_t whole_unit = bytes < 4 && !is_alone ? kChunkBytes : kSectorBytes;
  return row_bytes >= fewest_chunks * kChunkBytes || row_bytes % whole_unit == 0;
}

// The tile width for columns of narrow elements: whole warps of workers, with few left idle.
int64_t ColumnsFor(int64_t size, int64_t element_bytes) {
  const auto waste = [&](int64_t columns) { return RoundUpTo(columns, size); };
  int64_t best = kMostWorkers;
  for (int64_t columns = best / 2; columns * element_bytes >= kShortestRunBytes; columns /= 2) {
    if (waste(columns) * 9 < waste(best) * 8) best = columns;
  }
  return best;
}

// Grows the tile from the innermost dimension until its contiguous runs are long enough.
void CoverARun(const ReduceJob& job, int64_t most_results, Side& kept, Side& reduced) {
  const Layout& layout = job.layout;
  for (int dim = 0; dim < std::ssize(layout.dims); ++dim) {
    const auto [size, stride, dst_stride] = layout.dims[dim];
    if (stride == 0) continue;
    const bool is_columns = dim == 0 && dst_stride != 0;
    const int64_t run_bytes = IsCached(job)               ? kCachedRunBytes
                              : is_columns && stride >= 4 ? kColumnRunBytes
                                                          : kRunBytes;
    const int64_t covering = DivideUp(run_bytes, stride);
    const int64_t wanted = size < 2 * covering ? size : covering;
    if (dst_stride == 0) {
      reduced.Grow(dim, wanted, kMostImageBytes);
    } else {
      kept.Grow(dim, wanted,
                stride < 4 ? std::min(ColumnsFor(size, stride), most_results) : most_results);
    }
  }
}

// With short rows, adjacent workers step along the first kept dimension outside a reduced one.
Walk WalkOf(const ReduceJob& job) {
  const auto& dims = job.layout.dims;
  const auto reduced = std::ranges::find_if(dims, &Dimension::is_reduced);
  const auto kept = std::ranges::find_if_not(reduced, dims.end(), &Dimension::is_reduced);
  if (HasLongRows(job) || kept == dims.end() || kept->src > kLongestSpreadRow) return {};
  return {static_cast<int>(kept - dims.begin()), reduced == dims.begin() ? 0 : reduced->src};
}

Way ShapeTile(const ReduceJob& job, const Tiling& tiling, Side& kept, Side& reduced) {
  const int64_t element_bytes = BytesOf(job.src_type);
  const bool has_long_rows = HasLongRows(job);
  const int64_t round = has_long_rows ? kThreads : WorkersFor(element_bytes);
  const bool is_short =
      !has_long_rows && !IsComplex(job.src_type) && reduced.dimensions() <= 1 &&
      reduced.whole_count() <=
          (element_bytes < 4 ? kMostShortNarrowBytes / element_bytes : kMostShortElements) &&
      BytesOf(job.dst_type) == BytesOf(ResultType(job.op, job.src_type));
  if (is_short) reduced.Fill(kMostImageBytes);
  CoverARun(job, round, kept, reduced);
  // A block's fixed cost is high next to one tile's, so give it more results and several tiles.
  const int64_t bytes_for_results = kept.count() * reduced.whole_count() * element_bytes;
  if (!has_long_rows && !IsCached(job) &&
      bytes_for_results < kFewestTilesPerBlock * kMostImageBytes) {
    kept.Fill(round);
  }
  reduced.Fill(kMostImageBytes);
  kept.Fill(round);
  if (!has_long_rows && !is_short) return Way::kAny;

  // Add results in whole rounds of workers, but keep a block from writing far more than it reads.
  if (reduced.count() == reduced.whole_count()) {
    const int64_t rounds = std::min(kMostImageBytes * kept.count() / tiling.image_bytes(),
                                    kMostImageBytes / BytesOf(job.dst_type)) /
                           round;
    kept.Fill(std::max<int64_t>(rounds, 1) * round);
  }
  return has_long_rows ? Way::kRows : Way::kShort;
}

}  // namespace

bool IsCached(const ReduceJob& job) {
  return job.layout.count() <= kCachedBytes / BytesOf(job.src_type);
}

ReduceShape::ReduceShape(const ReduceJob& job)
    : tiling(job.layout, BytesOf(job.src_type), kMostImageBytes, WalkOf(job)) {
  Side kept_side(job.layout, false, tiling);
  Side reduced_side(job.layout, true, tiling);
  way = ShapeTile(job, tiling, kept_side, reduced_side);
  kept = kept_side.Order();
  reduced = reduced_side.Order();
  // The kAny kernel's inner loop, over slot 2, is slow to start, so give it the longer extent.
  if (way == Way::kAny && tiling.extent(reduced[1]) > tiling.extent(reduced[0])) {
    std::swap(reduced[0], reduced[1]);
  }
}

}  // namespace cuvet::kernels
