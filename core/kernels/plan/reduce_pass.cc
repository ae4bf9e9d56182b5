#include "core/kernels/plan/reduce_pass.h"

#include <algorithm>
#include <cmath>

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

}  // namespace

ReducePass::ReducePass(ReduceJob job, int multiprocessors)
    : job_(std::move(job)), plan_(PlanReduce(job_)) {
  if (plan_.arguments.reduced_tiles == 1) return;
  const cuvet_type partial = PartialType(job_.op, job_.src_type);
  const PackedResults packed = PackResults(job_.layout, 0, BytesOf(partial));
  Plan<ReduceArguments> split = PlanReduce({job_.op, job_.src_type, partial, packed.there});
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

}  // namespace cuvet::kernels
