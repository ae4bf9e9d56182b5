#include "core/kernels/plan/reduce_pass.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/plan/reduce_shape.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

// Chooses how many blocks share each result, weighing idle multiprocessors against the traffic of
// partial results. The unit of time is what a full wave of blocks takes for one tile each.
int64_t ChooseParts(const Plan<ReduceArguments>& plan, int64_t partial_bytes, int multiprocessors) {
  constexpr int64_t kMostWaves = 64;
  constexpr double kLeastWave = 0.75;  // Latency makes even a small wave cost this much.
  constexpr double kRaggedEnd = 0.1;   // The tail effect, as a share of one block's time.
  constexpr double kBlockCost = 0.25;
  constexpr double kPartialCost = 12;  // Of a partial result's byte; a source byte costs 1.
  constexpr double kAnotherPass = 0.7;
  const ReduceArguments& args = plan.arguments;
  const int64_t wave = int64_t{multiprocessors} * kResidentBlocks;
  const auto kept_tiles = static_cast<int64_t>(args.kept_tiles.value);
  const auto tiles = static_cast<int64_t>(args.reduced_tiles);
  const double partial_share =
      kPartialCost * args.results * static_cast<double>(partial_bytes) / plan.image_bytes;
  const auto time = [&](int64_t parts) {
    const double waves = static_cast<double>(kept_tiles * parts) / static_cast<double>(wave);
    const double last_wave = waves - std::floor(waves);
    const double waiting = last_wave > 0 ? std::max(kLeastWave - last_wave, 0.0) : 0;
    return (waves + waiting + kRaggedEnd) *
               (static_cast<double>(DivideUp(tiles, parts)) + kBlockCost) +
           (parts > 1 ? kAnotherPass + waves * partial_share : 0);
  };
  int64_t best = 1;
  for (int64_t waves = 1; waves <= kMostWaves; waves += 1 + waves / 8) {
    const int64_t wanted = std::clamp<int64_t>(waves * wave / kept_tiles, 1, tiles);
    const int64_t parts = DivideUp(tiles, DivideUp(tiles, wanted));
    if (time(parts) < time(best)) best = parts;
  }
  return best;
}

// Short or unaligned rows take many instructions to reduce, and columns few. So if a long outer
// dimension is reduced as well, a pass over that one alone is faster, and leaves little to do.
std::optional<size_t> DimensionToReduceFirst(const ReduceJob& job) {
  // The traffic of partial results that this may add, as a share of the source's. Short rows of 1-
  // and 2-byte types gain the most.
  constexpr double kMostTraffic = 0.02;
  constexpr double kMostNarrowTraffic = 0.15;
  constexpr int64_t kShortRowElements = 128;
  constexpr int64_t kLongRowBytes = 8192;
  constexpr int64_t kMostScratchBytes = 48 << 20;  // The pool keeps a little more.
  const auto& dims = job.layout.dims;
  const auto row = std::ranges::find_if(dims, &Dimension::is_reduced);
  if (IsCached(job) || row == dims.end() || dims.size() > kMaxDimensions) return std::nullopt;
  const auto length = [](const Dimension& dim) { return dim.is_reduced() ? dim.size : 0; };
  const auto outer = std::ranges::max_element(row, dims.end(), {}, length);
  const int64_t row_bytes = row->size * row->src;
  const bool is_short = row->size < kShortRowElements;
  const bool is_ragged = row_bytes % kSectorBytes != 0 && row_bytes < kLongRowBytes;
  if (outer == row || !(is_short || is_ragged)) return std::nullopt;

  const int64_t partial_bytes = BytesOf(PartialType(job.op, job.src_type));
  const double traffic = 2.0 * static_cast<double>(partial_bytes) /
                         static_cast<double>(outer->size * BytesOf(job.src_type));
  const double most = is_short && BytesOf(job.src_type) < 4 ? kMostNarrowTraffic : kMostTraffic;
  if (traffic > most || job.layout.count() / outer->size > kMostScratchBytes / partial_bytes) {
    return std::nullopt;
  }
  return outer - dims.begin();
}

}  // namespace

ReducePass::ReducePass(ReduceJob job, int multiprocessors)
    : job_(std::move(job)), only_dim_(DimensionToReduceFirst(job_)), plan_(PlanReduce(job_)) {
  if (!only_dim_ && plan_.arguments.reduced_tiles == 1) return;
  const cuvet_type partial = PartialType(job_.op, job_.src_type);
  const PackedResults packed = Pack(0);
  Plan<ReduceArguments> split = PlanReduce({job_.op, job_.src_type, partial, packed.there});
  ReduceArguments& args = split.arguments;
  args.parts = ChooseParts(split, BytesOf(partial), multiprocessors);
  if (!only_dim_ && args.parts == 1) return;
  args.part_stride = packed.bytes;
  args.tiles_per_part = (args.reduced_tiles + args.parts - 1) / args.parts;
  split.blocks *= args.parts;
  plan_ = std::move(split);
}

PackedResults ReducePass::Pack(uint64_t scratch) const {
  return PackResults(job_.layout, scratch, BytesOf(PartialType(job_.op, job_.src_type)), only_dim_);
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
  Layout layout = Pack(scratch).back;
  layout.dims.push_back({plan_.arguments.parts, plan_.arguments.part_stride, 0});
  return {job_.op, partial, job_.dst_type, Simplified(layout)};
}

}  // namespace cuvet::kernels
