#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/plan/tiling.h"

namespace cuvet::kernels {
namespace {

using Gather = CopyArguments::Gather;

// Holds 32 KiB with its padding.
constexpr int64_t kCopyImageBytes = 36 << 10;
// A shorter row of the destination has too few whole chunks to be worth gathering.
constexpr int64_t kShortestGatheredRow = 2 * kChunkBytes;

// Rewrites a layout of bytes as one of granules, and returns their size.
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

void ChooseGather(const Layout& layout, int64_t granule, const PerDimension<int>& order,
                  const Tiling& tiling, CopyArguments& args) {
  if (granule >= 4 || args.dst_stride[0] != granule) return;
  const int64_t inner_bytes = tiling.extent(order[0]) * granule;
  const bool is_contiguous = args.image_stride[0] == granule;
  const bool joins = tiling.IsWhole(order[0]) && args.dst_stride[1] == inner_bytes &&
                     inner_bytes < Knob("JOIN", 256);
  const int64_t row_bytes = inner_bytes * (joins ? tiling.extent(order[1]) : 1);
  if (row_bytes < kShortestGatheredRow) return;
  args.gather = joins ? Gather::kTwoSlots : is_contiguous ? Gather::kContiguous : Gather::kOneSlot;
  args.row_chunks = Divisor::Of(row_bytes / kChunkBytes);
  if (joins) args.extent[1] = {};

  const int last_in_row = order[joins ? 1 : 0];
  const Dimension& last = layout.dims[last_in_row];
  uint64_t bits = layout.DstRange().begin | row_bytes | last.size * last.dst;
  for (const int dim : std::span(order).subspan(joins ? 2 : 1)) {
    if (dim != kNoDimension) bits |= layout.dims[dim].dst;
  }
  args.has_ragged_rows = bits % kChunkBytes != 0;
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

  // Both sides get runs of about the same length.
  const auto parting = std::ranges::mismatch(dst_order, src_order).in1;
  Tiling tiling(layout, granule, Knob("COPY_IMAGE", kCopyImageBytes),
                parting != dst_order.end() ? *parting : kNoDimension);
  for (int64_t run_bytes = 32; run_bytes <= Knob("COPY_IMAGE", kCopyImageBytes); run_bytes *= 2) {
    Cover(dst_order, run_bytes / granule, tiling);
    Cover(src_order, run_bytes / granule, tiling);
  }

  const PerDimension<int> order = tiling.SlotsFirst(dst_order, kSlots);
  Plan<CopyArguments> plan = {absl::StrCat("cuvet_copy_", granule), 0, tiling.image_bytes()};
  CopyArguments& args = plan.arguments;
  args.src = layout.src;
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
  ChooseGather(layout, granule, order, tiling, args);
  plan.blocks = tiling.Describe(order, args.axes);
  return plan;
}

}  // namespace cuvet::kernels
