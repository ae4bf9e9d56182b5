#include "core/kernels/plan/segment_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/kernels/plan/reduce_kernels.h"
#include "core/kernels/plan/tiling.h"

namespace cuvet::kernels {
namespace {

// How full a window is if its segments have the mean length. Longer ones need a second window.
constexpr double kWindowFill = 0.85;
// A lane gets from this many chunks of a mean segment to twice as many.
constexpr uint64_t kChunksPerLane = 4;
// Below this mean, a segment is read by the element or, for narrow types, by the word. From it on,
// equal segments would meet in the same few banks of shared memory.
constexpr double kShortBytes = 28;
// With this many rounds of segments for its lanes, a block takes no part of another.
constexpr uint64_t kFewestWholeRounds = 4;
constexpr uint64_t kMostSegmentsPerBlock = 8192;
// One block reduces a few stretches of this size faster than another launch would.
constexpr int64_t kShortestStretchBytes = 64 << 10;
constexpr uint64_t kFewestStretches = 4;

// Drops the end of the source that no offset can reach, so that kernels can clamp in 32 bits.
SegmentArguments WithinReach(SegmentArguments args) {
  uint64_t& count = args.src.count;
  if (args.offsets.type == CUVET_INT32) count = std::min<uint64_t>(count, INT32_MAX);
  if (args.offsets.type == CUVET_UINT32) count = std::min<uint64_t>(count, UINT32_MAX);
  return args;
}

Plan<SegmentArguments> PlanBlocks(cuvet_op op, SegmentArguments args, double mean_bytes) {
  constexpr uint32_t kOffsetBytes = sizeof(int32_t);
  const auto fitting =
      static_cast<uint64_t>(kMostImageBytes / (mean_bytes / kWindowFill + kOffsetBytes));
  const uint64_t chunks = static_cast<uint64_t>(mean_bytes) / kChunkBytes;
  args.are_short = mean_bytes < kShortBytes;
  args.lane_bits =
      std::bit_width(std::clamp<uint64_t>(chunks / kChunksPerLane, 1, kWarpThreads)) - 1;
  const uint64_t round = kThreads >> (args.are_short ? 0 : args.lane_bits);
  const uint64_t wanted = fitting >= kFewestWholeRounds * round ? fitting / round * round : fitting;
  args.per_block = std::clamp<uint64_t>(wanted, 1, std::min(kMostSegmentsPerBlock, args.dst.count));
  const uint32_t offsets_bytes = (args.per_block + 2) * kOffsetBytes;
  const uint32_t payload_bytes = (kMostImageBytes - offsets_bytes) / kLineBytes * kLineBytes;
  args.window = payload_bytes / BytesOf(args.src.type);
  // A window may start anywhere in a line, and be read three words past its end.
  args.window_bytes = payload_bytes + kLineBytes + kChunkBytes;
  return {KernelName(op, args.src.type, "segments"),
          (args.dst.count + args.per_block - 1) / args.per_block, args.window_bytes + offsets_bytes,
          args};
}

}  // namespace

Plan<SegmentArguments> PlanSegments(cuvet_op op, const SegmentArguments& arguments) {
  const SegmentArguments args = WithinReach(arguments);
  const auto bytes = static_cast<double>(args.src.count * BytesOf(args.src.type));
  return PlanBlocks(op, args, bytes / static_cast<double>(args.dst.count));
}

StretchPass::StretchPass(cuvet_op op, const SegmentArguments& arguments, int multiprocessors)
    : op_(op), arguments_(WithinReach(arguments)) {
  const SegmentArguments::Vector& src = arguments_.src;
  const uint64_t stretch = std::max<uint64_t>(src.count / (multiprocessors * kResidentBlocks) + 1,
                                              kShortestStretchBytes / BytesOf(src.type));
  if (src.count / stretch < kFewestStretches) return;
  const cuvet_type partial = PartialType(op, src.type);
  arguments_.stretch = stretch;
  arguments_.stretches = {0, BytesOf(partial), src.count / stretch, partial};
}

int64_t StretchPass::scratch_bytes() const {
  return static_cast<int64_t>(arguments_.stretches.count) * (arguments_.stretches.stride + 1);
}

SegmentArguments StretchPass::Rest(uint64_t scratch) const {
  SegmentArguments rest = arguments_;
  rest.stretches.address = scratch;
  rest.claims = rest.stretches.At(rest.stretches.count);
  return rest;
}

Plan<SegmentArguments> StretchPass::PlanWith(uint64_t scratch) const {
  SegmentArguments args = Rest(scratch);
  args.makes_stretches = true;
  args.dst = std::exchange(args.stretches, {});
  return PlanBlocks(op_, args, static_cast<double>(args.stretch * BytesOf(args.src.type)));
}

}  // namespace cuvet::kernels
