#include <algorithm>
#include <bit>

#include "core/base/processor.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/plan/reduce_kernels.h"
#include "core/kernels/plan/reduce_shape.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

constexpr int64_t kFewestPackedElements = 6;
// The workers in one warp, for elements narrower than 8 bytes.
constexpr int64_t kWarpWorkers = kWarpThreads * kMostWorkersPerThread;

constexpr std::string_view kWayNames[] = {"short", "rows", "any"};

int64_t TotalBytes(cuvet_op op, cuvet_type type) {
  if (type == CUVET_FLOAT64 && !IsMinOrMax(op)) return 2 * sizeof(double);
  return std::max<int64_t>(BytesOf(PartialType(op, type)), 4);
}

// Divides one result's workers between the two reduced slots so as to minimise loop iterations.
void ChooseLanes(int64_t units, int64_t rows, ReduceArguments& args) {
  constexpr int64_t kRoundsToStartARow = 3;
  const int64_t lanes = WorkersFor(args.fetch.element_bytes) / args.results;
  // Avoid bank conflicts between the lanes of slot 3 that share a warp.
  const bool rows_collide =
      args.neighbours.value == 1 && args.image_stride[3] % (kLineBytes / 2) == 0;
  int64_t fewest = INT64_MAX;
  for (int64_t inner = std::min(lanes, units); inner >= 1;
       inner = std::bit_floor(static_cast<uint32_t>(inner - 1))) {
    const int64_t outer = std::min(lanes / inner, rows);
    const int64_t ways =
        rows_collide && inner > 1 ? std::min(outer, DivideUp(kWarpThreads, inner)) : 1;
    const int64_t rounds =
        DivideUp(rows, outer) * (DivideUp(units, inner) * DivideUp(ways, 2) + kRoundsToStartARow);
    if (rounds >= fewest) continue;
    fewest = rounds;
    args.lanes[0] = Divisor::Of(inner);
    args.lanes[1] = Divisor::Of(outer);
  }
  if (rows_collide && args.lanes[0].value == 1) args.neighbours = Divisor::Of(args.results);
}

// The fewest lanes per row that keep bank conflicts low within a quarter of a warp, which is the
// group of threads whose 16-byte reads of shared memory are served together.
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

// Gives each result a power-of-two group of threads, as large as can be kept busy.
void ChooseGroups(const Tiling& tiling, std::span<const int> slots, int64_t row_bytes,
                  ReduceArguments& args) {
  constexpr uint32_t kRaggedRowCost = 4;
  const auto chunks = static_cast<uint32_t>(DivideUp(row_bytes, kChunkBytes));
  const auto rows = static_cast<uint32_t>(tiling.extent(slots[3]));
  const uint32_t fewest = LanesToSpread(tiling.image_stride(rows > 1 ? slots[3] : slots[0]));
  uint32_t group = std::bit_floor(std::max(kThreads / args.results, 1u));
  if (args.reduced_tiles == 1) group = std::max(group, fewest);
  // A lane's time for a row, apart from its whole chunks, in the time for one of those.
  const uint32_t row_cost = row_bytes % kChunkBytes == 0 ? 1 : kRaggedRowCost;
  const auto cost = [&](uint32_t outer) {
    return DivideUp(rows, outer) * (row_cost + DivideUp(chunks, group / outer));
  };
  uint32_t outer = 1;
  for (uint32_t trial = 2; trial <= group / fewest; trial *= 2) {
    if (cost(trial) < cost(outer)) outer = trial;
  }
  const uint32_t inner = std::min(group / outer, std::bit_ceil(chunks));
  args.lanes[0] = Divisor::Of(inner);
  args.lanes[1] = Divisor::Of(std::min(group / inner, std::bit_ceil(rows)));
}

}  // namespace

Plan<ReduceArguments> PlanReduce(const ReduceJob& job) {
  const Layout& layout = job.layout;
  const int64_t element_bytes = BytesOf(job.src_type);
  const auto [tiling, way, kept_order, reduced_order] = ReduceShape(job);
  Plan<ReduceArguments> plan = {KernelName(job.op, job.src_type, kWayNames[static_cast<int>(way)])};
  ReduceArguments& args = plan.arguments;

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
  args.results = tiling.extent(slots[0]) * tiling.extent(slots[1]);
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
    const bool fills_rounds =
        slots[1] == kNoDimension || tiling.extent(slots[0]) >= kMostWorkers / 2;
    args.is_dense = fills_rounds && args.image_stride[0] == element_bytes &&
                    args.dst_stride[0] == BytesOf(job.dst_type);
    if (args.is_dense) plan.image_bytes += kMostWorkers * element_bytes;
    return plan;
  }
  uint32_t rows_of_totals = 0;
  if (way == Way::kRows) {
    ChooseGroups(tiling, slots, row_bytes, args);
    rows_of_totals = args.lanes[0].value * args.lanes[1].value / (2 * kWarpThreads) * 2;
  } else {
    // A warp's workers read contiguous elements if they stay in one row, or the rows are packed.
    const auto padded = static_cast<int64_t>(RoundUpTo(kWarpWorkers, args.results));
    if (element_bytes < 4 && slots[1] == kNoDimension && slots[3] == kNoDimension &&
        args.image_stride[0] == element_bytes && neighbours == args.results) {
      const bool is_packed =
          tiling.IsWhole(slots[0]) && args.image_stride[2] == args.results * element_bytes;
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

}  // namespace cuvet::kernels
