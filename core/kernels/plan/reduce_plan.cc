#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/plan/tiling.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

// Memory is quick with runs of this length. Columns take shorter ones, which leave fewer partial
// results, and a source that fits the cache shorter still, to share them among more blocks.
constexpr int64_t kRunBytes = 4096;
constexpr int64_t kColumnRunBytes = 1024;
constexpr int64_t kShortestRunBytes = 256;
constexpr int64_t kCachedRunBytes = 64;
constexpr int64_t kCachedBytes = 16 << 20;
// Above these a result has enough elements to share among workers.
constexpr int64_t kMostShortElements = 24;
constexpr int64_t kMostShortNarrowBytes = 64;
constexpr int64_t kFewestPackedElements = 6;
constexpr int64_t kFewestTilesPerBlock = 4;
// The lanes of a longer row cover all the banks by themselves.
constexpr int64_t kLongestSpreadRow = 512;
constexpr int64_t kAllWorkers = kWorkers;

// Which kernel. Complex numbers have only the last.
enum class Way : uint8_t { kShort, kRows, kAny };
constexpr std::string_view kWayNames[] = {"short", "rows", "any"};

bool IsComplex(cuvet_type type) { return kTypes[type].accumulated == CUVET_COMPLEX128; }

std::string KernelName(cuvet_op op, cuvet_type type, std::string_view way) {
  if (type == CUVET_BOOL) type = CUVET_UINT8;
  if (type == CUVET_INT64 && !IsExtreme(op)) type = CUVET_UINT64;
  return absl::StrCat("cuvet_", kOpNames[op], "_", kTypes[type].name, "_", way);
}

int64_t TotalBytes(cuvet_op op, cuvet_type type) {
  if (type == CUVET_FLOAT64 && !IsExtreme(op)) return 2 * sizeof(double);
  return std::max<int64_t>(BytesOf(PartialType(op, type)), 4);
}

// The kept or the reduced dimensions, of which a tile can take two.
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

  // Of the tile's elements along this side.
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

// The first kept dimension outside a reduced one, if the rows that it steps over are short.
int SpreadDimension(const Layout& layout) {
  const auto reduced = std::ranges::find_if(layout.dims, &Dimension::is_reduced);
  const auto kept = std::ranges::find_if_not(reduced, layout.dims.end(), &Dimension::is_reduced);
  return kept != layout.dims.end() && kept->src <= kLongestSpreadRow
             ? static_cast<int>(kept - layout.dims.begin())
             : kNoDimension;
}

// Shares the workers of one result between the two reduced slots, for the fewest rounds.
void ChooseLanes(int64_t units, int64_t rows, ReduceArguments& args) {
  constexpr int64_t kRoundsToStartARow = 3;
  const int64_t lanes = kAllWorkers / args.results;
  int64_t fewest = INT64_MAX;
  for (int64_t inner = std::min(lanes, units); inner >= 1;
       inner = std::bit_floor<uint64_t>(inner - 1)) {
    const int64_t outer = std::min(lanes / inner, rows);
    const int64_t rounds = DivideUp(rows, outer) * (DivideUp(units, inner) + kRoundsToStartARow);
    if (rounds >= fewest) continue;
    fewest = rounds;
    args.lanes[0] = Divisor::Of(inner);
    args.lanes[1] = Divisor::Of(outer);
  }
}

// The fewest lanes for a row with which a quarter of a warp, which reads its chunks together, meets
// no bank too often.
uint32_t LanesToSpread(uint32_t row_stride) {
  constexpr uint32_t kTogether = kLineBytes / kChunkBytes;
  for (uint32_t lanes = 1;; lanes *= 2) {
    uint32_t uses[kTogether] = {};
    for (uint32_t thread = 0; thread < kTogether; ++thread) {
      ++uses[(thread / lanes * row_stride / kChunkBytes + thread % lanes) % kTogether];
    }
    if (std::ranges::max(uses) <= kTogether / 2) return lanes;
  }
}

// Gives each result a power of two of threads, as many as leave none idle.
void ChooseGroups(const Tiling& tiling, std::span<const int> slots, int64_t row_bytes,
                  ReduceArguments& args) {
  const auto chunks = static_cast<uint32_t>(DivideUp(row_bytes, kChunkBytes));
  const auto rows = static_cast<uint32_t>(tiling.extent(slots[3]));
  const uint32_t fewest = LanesToSpread(tiling.image_stride(rows > 1 ? slots[3] : slots[0]));
  uint32_t group = std::bit_floor(std::max(kThreads / args.results, 1u));
  if (args.reduced_tiles == 1) group = std::max(group, fewest);
  // A lane that has whole rows to itself meets fewer ragged ends.
  const uint32_t outer =
      std::min(std::bit_floor(std::max(rows / 4, 1u)), std::max(group / fewest, 1u));
  const uint32_t inner = std::min(group / outer, std::bit_ceil(chunks));
  args.lanes[0] = Divisor::Of(inner);
  args.lanes[1] = Divisor::Of(std::min(group / inner, std::bit_ceil(rows)));
}

// Whether reading by the chunk repays the work at each row's ragged ends.
bool HasLongRows(const ReduceJob& job) {
  const int64_t bytes = BytesOf(job.src_type);
  const auto& dims = job.layout.dims;
  const auto first = std::ranges::find_if(dims, &Dimension::is_reduced);
  if (first == dims.end() || first->src != bytes || IsComplex(job.src_type)) return false;
  const int64_t row_bytes = first->size * bytes;
  const bool is_alone = std::ranges::count_if(dims, &Dimension::is_reduced) == 1;
  const int64_t fewest_chunks = bytes < 4 ? 3 : is_alone ? 6 : 16;
  return row_bytes >= fewest_chunks * kChunkBytes || row_bytes % kSectorBytes == 0;
}

// Narrow columns come in whole warps of workers. Takes the width that leaves the fewest idle.
int64_t ColumnsFor(int64_t size, int64_t element_bytes) {
  const auto waste = [&](int64_t columns) { return DivideUp(size, columns) * columns; };
  int64_t best = kAllWorkers;
  for (int64_t columns = best / 2; columns * element_bytes >= kShortestRunBytes; columns /= 2) {
    if (waste(columns) * 9 < waste(best) * 8) best = columns;
  }
  return best;
}

bool IsCached(const ReduceJob& job) {
  return job.layout.count() <= kCachedBytes / BytesOf(job.src_type);
}

// Grows the tile from the innermost dimension until its runs are long enough.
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

Way ShapeTile(const ReduceJob& job, const Tiling& tiling, Side& kept, Side& reduced) {
  const int64_t element_bytes = BytesOf(job.src_type);
  const bool has_long_rows = HasLongRows(job);
  const int64_t round = has_long_rows ? kThreads : kAllWorkers;
  const bool is_short =
      !has_long_rows && !IsComplex(job.src_type) && reduced.dimensions() <= 1 &&
      reduced.whole_count() <=
          (element_bytes < 4 ? kMostShortNarrowBytes / element_bytes : kMostShortElements) &&
      BytesOf(job.dst_type) == BytesOf(ResultType(job.op, job.src_type));
  if (is_short) reduced.Fill(kMostImageBytes);
  CoverARun(job, round, kept, reduced);
  // A block's own costs are high beside one tile's, so it takes more results and several tiles.
  const int64_t bytes_for_results = kept.count() * reduced.whole_count() * element_bytes;
  if (!has_long_rows && !IsCached(job) &&
      bytes_for_results < kFewestTilesPerBlock * kMostImageBytes)
    kept.Fill(round);
  reduced.Fill(kMostImageBytes);
  kept.Fill(round);
  if (!has_long_rows && !is_short) return Way::kAny;

  // Each round should be full, and a block should not write far more than it reads.
  if (reduced.count() == reduced.whole_count()) {
    const int64_t rounds = std::min(kMostImageBytes * kept.count() / tiling.image_bytes(),
                                    kMostImageBytes / BytesOf(job.dst_type)) /
                           round;
    kept.Fill(std::max<int64_t>(rounds, 1) * round);
  }
  return has_long_rows ? Way::kRows : Way::kShort;
}

}  // namespace

Plan<ReduceArguments> PlanReduce(const ReduceJob& job) {
  const Layout& layout = job.layout;
  const int64_t element_bytes = BytesOf(job.src_type);
  Tiling tiling(layout, element_bytes, kMostImageBytes,
                HasLongRows(job) ? kNoDimension : SpreadDimension(layout));
  Side kept(layout, false, tiling);
  Side reduced(layout, true, tiling);
  const Way way = ShapeTile(job, tiling, kept, reduced);
  Plan<ReduceArguments> plan = {KernelName(job.op, job.src_type, kWayNames[static_cast<int>(way)])};
  ReduceArguments& args = plan.arguments;

  const PerDimension<int> kept_order = kept.Order();
  const PerDimension<int> reduced_order = reduced.Order();
  const int slots[] = {kept_order[0], kept_order[1], reduced_order[0], reduced_order[1]};
  args.dst = layout.dst;
  args.dst_type = job.dst_type;
  args.fetch = tiling.FetchFor(slots);
  int64_t neighbours = 1;
  for (int slot = 0; slot < kSlots; ++slot) {
    const int dim = slots[slot];
    args.image_stride[slot] = tiling.image_stride(dim);
    if (slot >= 2 || dim == kNoDimension) continue;
    args.dst_stride[slot] = layout.dims[dim].dst;
    if (dim < slots[2]) neighbours *= tiling.extent(dim);
  }
  args.results = kept.count();
  args.kept_extent = Divisor::Of(tiling.extent(slots[0]));
  args.neighbours = Divisor::Of(neighbours);
  plan.blocks = tiling.Describe(kept_order, 0, args.kept);
  args.kept_tiles = WideDivisor::Of(plan.blocks);
  args.tiles_per_part = args.reduced_tiles = tiling.Describe(reduced_order, 2, args.reduced);
  plan.image_bytes = tiling.image_bytes();

  const int64_t row_bytes = tiling.extent(slots[2]) * element_bytes;
  if (way == Way::kShort) {
    if (element_bytes >= 4) return plan;
    args.is_packed =
        args.image_stride[2] == element_bytes && row_bytes >= kFewestPackedElements * element_bytes;
    args.is_dense = slots[1] == kNoDimension && args.image_stride[0] == element_bytes &&
                    args.dst_stride[0] == BytesOf(job.dst_type);
    if (args.is_dense) plan.image_bytes += kWorkers * element_bytes;
    return plan;
  }
  uint32_t rows_of_totals = 0;
  if (way == Way::kRows) {
    ChooseGroups(tiling, slots, row_bytes, args);
    rows_of_totals = args.lanes[0].value * args.lanes[1].value / (2 * kWarpThreads) * 2;
  } else {
    // The workers of a warp are contiguous if they stay in one row, or the rows are packed.
    const int64_t padded = DivideUp(args.results, kWarpWorkers) * kWarpWorkers;
    if (element_bytes < 4 && slots[1] == kNoDimension && slots[3] == kNoDimension &&
        args.image_stride[0] == element_bytes && neighbours == args.results) {
      const bool is_packed = args.image_stride[2] == args.results * element_bytes;
      args.is_dense = is_packed || padded * 4 <= args.results * 5;
      if (args.is_dense && !is_packed) args.neighbours = Divisor::Of(args.results = padded);
      if (args.is_dense) plan.image_bytes += kWarpWorkers * element_bytes;
    }
    ChooseLanes(tiling.extent(slots[2]), tiling.extent(slots[3]), args);
    rows_of_totals = args.lanes[0].value * args.lanes[1].value;
  }
  plan.image_bytes =
      std::max<int64_t>(plan.image_bytes, rows_of_totals * TotalsPerRow(args.results) *
                                              TotalBytes(job.op, job.src_type));
  return plan;
}

Plan<SegmentArguments> PlanSegments(cuvet_op op, const SegmentArguments& arguments) {
  constexpr uint64_t kElementsPerLane = 8;
  constexpr uint64_t kFewestLanes = 4;  // For the sake of a long segment among short ones.
  const uint64_t segments = arguments.dst.count;
  const uint64_t lanes = std::bit_floor(std::clamp<uint64_t>(
      arguments.src.count / segments / kElementsPerLane, kFewestLanes, kThreads));
  const uint64_t per_block = kThreads / lanes;
  Plan<SegmentArguments> plan = {
      KernelName(op, arguments.src.type, "segments"), (segments + per_block - 1) / per_block,
      static_cast<uint32_t>(lanes * TotalsPerRow(per_block) * TotalBytes(op, arguments.src.type)),
      arguments};
  plan.arguments.lane_bits = std::countr_zero(lanes);
  return plan;
}

}  // namespace cuvet::kernels
