#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/plan/tiling.h"

namespace cuvet::kernels {
namespace {

using Gather = CopyArguments::Gather;

// The shared memory of one block: room for a 32 KiB tile and its padding.
constexpr int64_t kCopyImageBytes = 36 << 10;
// A shorter row of the destination has too few whole chunks to be worth gathering.
constexpr int64_t kShortestGatheredRow = 2 * kChunkBytes;

constexpr int64_t kLongestUncutRow = 1024;
// Adjacent destination rows shorter than this are gathered as one row.
constexpr int64_t kLongestJoinedRow = 256;

// Rewrites a layout of bytes in granules (aligned units of up to 16 bytes). Returns their size.
int64_t ToGranules(Layout& layout) {
  const auto run = std::ranges::find_if(
      layout.dims, [](const Dimension& dim) { return dim.src == 1 && dim.dst == 1; });
  if (run == layout.dims.end()) return 1;
  uint64_t bits = kChunkBytes | layout.src | layout.dst | run->size;
  for (const Dimension& dim : layout.dims) bits |= &dim != run ? dim.src | dim.dst : 0;
  const auto granule = static_cast<int64_t>(bits & -bits);
  *run = {run->size / granule, granule, granule};
  layout = Simplified(layout);
  return granule;
}

// Grows the tile until it holds `count` granules that follow each other in `order`.
void Cover(const PerDimension<int>& order, int64_t count, Tiling& tiling) {
  for (const int dim : order) {
    tiling.Grow(dim, count);
    count /= tiling.extent(dim);
    if (!tiling.IsWhole(dim) || count <= 1) return;
  }
}

// Whether any destination row (slots 0 to `last`) starts or ends off a multiple of `unit`.
bool IsRagged(const Layout& layout, const PerDimension<int>& order, int last, int64_t row_bytes,
              int64_t unit) {
  const Dimension& dim = layout.dims[order[last]];
  uint64_t bits = layout.DstRange().begin | row_bytes | dim.size * dim.dst;
  for (const int outer : std::span(order).subspan(last + 1)) {
    if (outer != kNoDimension) bits |= layout.dims[outer].dst;
  }
  return bits % unit != 0;
}

void ChooseGather(const Layout& layout, int64_t granule, const PerDimension<int>& order,
                  Tiling& tiling, CopyArguments& args) {
  const auto dst_stride = [&](int slot) {
    return order[slot] == kNoDimension ? 0 : layout.dims[order[slot]].dst;
  };
  if (granule == kChunkBytes || std::abs(dst_stride(0)) != granule) return;
  const int64_t inner_bytes = tiling.extent(order[0]) * granule;
  const bool joins = tiling.IsWhole(order[0]) && std::abs(dst_stride(1)) == inner_bytes &&
                     inner_bytes < kLongestJoinedRow;
  const int last = joins ? 1 : 0;
  const int64_t row_bytes = inner_bytes * (joins ? tiling.extent(order[1]) : 1);
  const bool splits_sectors = IsRagged(layout, order, last, row_bytes, kSectorBytes);
  if (row_bytes < kShortestGatheredRow) return;

  const bool is_contiguous = layout.dims[order[0]].src == dst_stride(0);
  args.gather = is_contiguous ? Gather::kContiguous : Gather::kOneSlot;
  if (joins) args.gather = inner_bytes < kChunkBytes ? Gather::kManyJumps : Gather::kOneJump;
  args.has_ragged_rows = IsRagged(layout, order, last, row_bytes, kChunkBytes);
  args.tiles_overlap = splits_sectors && !joins && dst_stride(0) > 0 && !tiling.IsWhole(order[0]) &&
                       row_bytes % kSectorBytes == 0 &&
                       tiling.Overlap(order[0], kSectorBytes / granule);
  args.step_chunks = Divisor::Of(row_bytes / kChunkBytes);
  args.row_chunks =
      Divisor::Of((row_bytes + (args.tiles_overlap ? kSectorBytes : 0)) / kChunkBytes);
}

}  // namespace

Plan<CopyArguments> PlanCopy(const Layout& bytes) {
  Layout layout = bytes;
  const int64_t granule = ToGranules(layout);
  PerDimension<int> src_order;
  PerDimension<int> dst_order;
  for (int dim = 0; dim < std::ssize(layout.dims); ++dim) {
    if (layout.dims[dim].src != 0) src_order.push_back(dim);
    dst_order.push_back(dim);
  }
  std::ranges::sort(dst_order, {}, [&](int dim) { return std::abs(layout.dims[dim].dst); });

  // The tile grows so that source and destination get contiguous runs of about the same length.
  const auto parting = std::ranges::mismatch(dst_order, src_order).in1;
  Tiling tiling(layout, granule, kCopyImageBytes,
                {parting != dst_order.end() ? *parting : kNoDimension});
  const bool is_one_tile = tiling.GrowToWhole();
  if (!is_one_tile && !dst_order.empty()) {
    // Keep a short, unaligned row whole: cutting it would only add partly written sectors.
    const Dimension& row = layout.dims[dst_order[0]];
    const int64_t row_bytes = row.size * granule;
    if (row_bytes <= kLongestUncutRow && row_bytes % kSectorBytes != 0)
      tiling.Grow(dst_order[0], row.size);
  }
  for (int64_t run_bytes = 32; run_bytes <= kCopyImageBytes && !is_one_tile; run_bytes *= 2) {
    Cover(dst_order, run_bytes / granule, tiling);
    Cover(src_order, run_bytes / granule, tiling);
  }

  const PerDimension<int> order = tiling.SlotsFirst(dst_order, kSlots);
  Plan<CopyArguments> plan = {absl::StrCat("cuvet_copy_", granule)};
  CopyArguments& args = plan.arguments;
  ChooseGather(layout, granule, order, tiling, args);
  args.dst = layout.dst;
  args.fetch = tiling.FetchFor(std::span(order).first<kSlots>());
  for (; args.slots < kSlots && order[args.slots] != kNoDimension; ++args.slots) {
    const int slot = args.slots;
    const int64_t stride = layout.dims[order[slot]].dst;
    const auto image_stride = static_cast<int32_t>(tiling.image_stride(order[slot]));
    args.is_reversed[slot] = stride < 0;
    args.dst_stride[slot] = std::abs(stride);
    args.image_stride[slot] = stride < 0 ? -image_stride : image_stride;
    args.extent[slot] = Divisor::Of(tiling.extent(order[slot]));
  }
  if (args.JoinsSlots()) args.extent[1] = {};
  plan.blocks = tiling.Describe(order, 0, args.axes);
  plan.image_bytes = tiling.image_bytes();
  return plan;
}

}  // namespace cuvet::kernels
