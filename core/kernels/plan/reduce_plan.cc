#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/plan/tiling.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

// Memory is quick with runs of this length. A source that fits the cache does as well with short
// ones, which share its results among more blocks.
constexpr int64_t kRunBytes = 1024;
constexpr int64_t kCachedRunBytes = 64;
constexpr int64_t kCachedBytes = 16 << 20;
// The lanes of a longer row cover all the banks by themselves.
constexpr int64_t kLongestSpreadRow = 512;
constexpr int64_t kAllWorkers = kWorkers;

std::string KernelName(cuvet_op op, cuvet_type type) {
  if (type == CUVET_BOOL) type = CUVET_UINT8;
  if (type == CUVET_INT64 && !IsExtreme(op)) type = CUVET_UINT64;
  return absl::StrCat("cuvet_", kOpNames[op], "_", kTypes[type].name);
}

int64_t TotalBytes(cuvet_op op, cuvet_type type) {
  return std::max<int64_t>(BytesOf(PartialType(op, type)), 4);
}

// The kept or the reduced dimensions, of which a tile can take two.
class Side {
 public:
  Side(const Layout& layout, bool is_reduced, Tiling& tiling) : tiling_(tiling) {
    for (int dim = 0; dim < std::ssize(layout.dims); ++dim) {
      if (layout.dims[dim].is_reduced() == is_reduced) dims_.push_back(dim);
    }
  }

  size_t size() const { return dims_.size(); }
  PerDimension<int> Order() const { return tiling_.SlotsFirst(dims_, 2); }
  bool IsWhole() const {
    return std::ranges::all_of(dims_, [&](int dim) { return tiling_.IsWhole(dim); });
  }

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
};

// The first kept dimension outside a reduced one, if the rows that it steps over are short.
int SpreadDimension(const Layout& layout) {
  const auto reduced = std::ranges::find_if(layout.dims, &Dimension::is_reduced);
  const auto kept = std::ranges::find_if_not(reduced, layout.dims.end(), &Dimension::is_reduced);
  return kept != layout.dims.end() && kept->src <= Knob("SPREAD", kLongestSpreadRow)
             ? static_cast<int>(kept - layout.dims.begin())
             : kNoDimension;
}

// Shares the workers of one result between the two reduced slots, for the fewest rounds.
void ChooseLanes(int64_t units, int64_t rows, ReduceArguments& args) {
  constexpr int64_t kRoundsToStartARow = 3;
  const int64_t lanes = kAllWorkers / args.results;
  int64_t fewest = INT64_MAX;
  for (int64_t inner = std::min(lanes, units); inner >= 1; inner = std::bit_floor<uint64_t>(inner - 1)) {
    const int64_t outer = std::min(lanes / inner, rows);
    const int64_t rounds = DivideUp(rows, outer) * (DivideUp(units, inner) + kRoundsToStartARow);
    if (rounds >= fewest) continue;
    fewest = rounds;
    args.lanes[0] = Divisor::Of(inner);
    args.lanes[1] = Divisor::Of(outer);
  }
}

// Returns whether the pass is short.
bool ShapeTile(const ReduceJob& job, Side& kept, Side& reduced) {
  const Layout& layout = job.layout;
  const bool is_cached = layout.count() <= kCachedBytes / BytesOf(job.src_type);
  const int64_t run_bytes = is_cached ? kCachedRunBytes : Knob("RUN", kRunBytes);
  for (int dim = 0; dim < std::ssize(layout.dims); ++dim) {
    const auto [size, stride, dst_stride] = layout.dims[dim];
    if (stride == 0) continue;
    const int64_t wanted = DivideUp(run_bytes, stride);
    (dst_stride == 0 ? reduced : kept).Grow(dim, size < 2 * wanted ? size : wanted,
                                            dst_stride == 0 ? kMostImageBytes : kAllWorkers);
  }
  reduced.Fill(kMostImageBytes);
  kept.Fill(kAllWorkers);
  if (reduced.size() > 1 || !reduced.IsWhole() || kept.count() <= kAllWorkers / 2 ||
      BytesOf(job.dst_type) != BytesOf(ResultType(job.op, job.src_type))) {
    return false;
  }
  // Each round of the workers should be full, and a block should not write far more than it reads.
  for (int64_t results = 2 * kAllWorkers;
       results * BytesOf(job.dst_type) <= Knob("SHORT_OUT", kMostImageBytes); results += kAllWorkers) {
    const int64_t before = kept.count();
    kept.Fill(results);
    if (kept.count() == before && results > 2 * before) break;
  }
  return true;
}

// A plan in which each block reduces all that its results need.
Plan<ReduceArguments> PlanOnePart(const ReduceJob& job) {
  const Layout& layout = job.layout;
  const int64_t element_bytes = BytesOf(job.src_type);
  Tiling tiling(layout, element_bytes, Knob("IMAGE", kMostImageBytes), SpreadDimension(layout));
  Side kept(layout, false, tiling);
  Side reduced(layout, true, tiling);
  Plan<ReduceArguments> plan = {KernelName(job.op, job.src_type)};
  ReduceArguments& args = plan.arguments;
  args.is_short = ShapeTile(job, kept, reduced);

  const PerDimension<int> kept_order = kept.Order();
  const PerDimension<int> reduced_order = reduced.Order();
  const int slots[] = {kept_order[0], kept_order[1], reduced_order[0], reduced_order[1]};
  args.src = layout.src;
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
  const int64_t row_bytes = tiling.extent(slots[2]) * element_bytes;
  args.is_packed = element_bytes < 4 && args.image_stride[2] == element_bytes &&
                   row_bytes >= Knob("PACK", 3) * element_bytes;
  args.results = kept.count();
  args.kept_extent = Divisor::Of(tiling.extent(slots[0]));
  args.neighbours = Divisor::Of(neighbours);
  plan.blocks = args.kept_tiles = tiling.Describe(kept_order, args.kept);
  args.tiles_per_part = args.reduced_tiles = tiling.Describe(reduced_order, args.reduced);
  plan.image_bytes = tiling.image_bytes();
  if (args.is_short) return plan;

  ChooseLanes(args.is_packed ? DivideUp(row_bytes, 4) : tiling.extent(slots[2]),
              tiling.extent(slots[3]), args);
  const int64_t totals = args.lanes[0].value * args.lanes[1].value * (args.results | 1);
  plan.image_bytes =
      std::max<int64_t>(plan.image_bytes, totals * TotalBytes(job.op, job.src_type));
  return plan;
}

// Weighs idle multiprocessors against the traffic of partial results. The unit of time is what a
// full wave of blocks takes for one tile each.
int64_t ChooseParts(const Plan<ReduceArguments>& plan, int64_t partial_bytes, int multiprocessors) {
  constexpr int64_t kMostWaves = 8;
  constexpr double kLeastWave = 0.35;  // A block alone is limited by latency.
  constexpr double kRaggedEnd = 0.1;   // Of a block's time, as the last ones do not end together.
  constexpr double kAnotherPass = 0.7;
  const ReduceArguments& args = plan.arguments;
  const int64_t wave = int64_t{multiprocessors} * kResidentBlocks;
  const auto kept_tiles = static_cast<int64_t>(args.kept_tiles);
  const auto tiles = static_cast<int64_t>(args.reduced_tiles);
  const double partial_share = 2.0 * args.results * static_cast<double>(partial_bytes) / plan.image_bytes;
  const auto time = [&](int64_t parts) {
    const double waves = static_cast<double>(kept_tiles * parts) / static_cast<double>(wave);
    const double last_wave = waves - std::floor(waves);
    const double waiting = last_wave > 0 ? std::max(kLeastWave - last_wave, 0.0) : 0;
    return (waves + waiting + kRaggedEnd) * static_cast<double>(DivideUp(tiles, parts)) +
           (parts > 1 ? kAnotherPass + waves * partial_share : 0);
  };
  int64_t best = 1;
  for (int64_t waves = Knob("MINWAVES", 1); waves <= Knob("WAVES", kMostWaves); ++waves) {
    const int64_t wanted = std::clamp<int64_t>(waves * wave / kept_tiles, 1, tiles);
    const int64_t parts = DivideUp(tiles, DivideUp(tiles, wanted));
    if (time(parts) < time(best)) best = parts;
  }
  return best;
}

}  // namespace

ReducePass::ReducePass(ReduceJob job, int multiprocessors)
    : job_(std::move(job)), plan_(PlanOnePart(job_)) {
  if (plan_.arguments.reduced_tiles == 1) return;
  const cuvet_type partial = PartialType(job_.op, job_.src_type);
  const PackedResults packed = PackResults(job_.layout, 0, BytesOf(partial));
  Plan<ReduceArguments> split = PlanOnePart({job_.op, job_.src_type, partial, packed.there});
  ReduceArguments& args = split.arguments;
  args.parts = ChooseParts(split, BytesOf(partial), multiprocessors);
  if (args.parts == 1) return;
  args.part_stride = packed.bytes;
  args.tiles_per_part = (args.reduced_tiles + args.parts - 1) / args.parts;
  split.blocks *= args.parts;
  plan_ = std::move(split);
}

int64_t ReducePass::scratch_bytes() const {
  return plan_.arguments.parts * plan_.arguments.part_stride;
}

Plan<ReduceArguments> ReducePass::PlanWith(uint64_t scratch) const {
  Plan<ReduceArguments> plan = plan_;
  if (scratch_bytes() != 0) plan.arguments.dst = scratch;
  return plan;
}

ReduceJob ReducePass::Rest(uint64_t scratch) const {
  const cuvet_type partial = PartialType(job_.op, job_.src_type);
  Layout layout = PackResults(job_.layout, scratch, BytesOf(partial)).back;
  layout.dims.push_back({plan_.arguments.parts, plan_.arguments.part_stride, 0});
  return {job_.op, partial, job_.dst_type, Simplified(layout)};
}

Plan<SegmentArguments> PlanSegments(cuvet_op op, const SegmentArguments& arguments) {
  constexpr uint64_t kElementsPerLane = 8;
  constexpr uint64_t kFewestLanes = 4;  // For the sake of a long segment among short ones.
  const uint64_t segments = arguments.dst.count;
  const uint64_t lanes = std::bit_floor(std::clamp<uint64_t>(
      arguments.src.count / segments / kElementsPerLane, kFewestLanes, kThreads));
  const uint64_t per_block = kThreads / lanes;
  Plan<SegmentArguments> plan = {
      KernelName(op, arguments.src.type) + "_segments", (segments + per_block - 1) / per_block,
      static_cast<uint32_t>(lanes * (per_block | 1) * TotalBytes(op, arguments.src.type)),
      arguments};
  plan.arguments.lane_bits = std::countr_zero(lanes);
  return plan;
}

}  // namespace cuvet::kernels
