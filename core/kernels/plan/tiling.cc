#include "core/kernels/plan/tiling.h"

#include <algorithm>
#include <numeric>

#include "core/base/processor.h"

namespace cuvet::kernels {
namespace {

constexpr int64_t kLine = kLineBytes;
constexpr int64_t kChunk = kChunkBytes;
// The cache reads memory two sectors at a time, so a smaller gap costs nothing to fetch.
constexpr int64_t kFreeGap = 2 * kSectorBytes;
// Padding, as the image starts mid-line, ends mid-chunk, and may be read two words past its end.
constexpr int64_t kImageSlack = kLine + 2 * kChunk;

constexpr uint64_t kFewTiles = 16;

// Whether `walk` has bank conflicts at this stride. A stride of an even number of chunks always
// has. Narrow elements need so many loads that their occasional conflicts count too.
bool Collides(const Walk& walk, int64_t stride, int64_t element_bytes) {
  if (stride % (2 * kChunk) == 0) return true;
  if (walk.bytes == 0 || element_bytes >= 4 || stride < walk.bytes) return false;
  constexpr int64_t kBanks = kLine / 4;
  int words_in_bank[kBanks] = {};
  for (int64_t step = 0; step * walk.bytes < kWarpThreads * element_bytes; ++step) {
    for (int64_t word = step * stride / 4; word * 4 < step * stride + walk.bytes; ++word) {
      ++words_in_bank[word % kBanks];
    }
  }
  return std::ranges::max(words_in_bank) > 2;
}

// The largest alignment of runs that wastes little shared memory.
int64_t AlignmentFor(int64_t run_bytes) {
  if (run_bytes >= 8 * kLine) return kLine;
  return run_bytes >= 2 * kSectorBytes ? kSectorBytes : kChunk;
}

}  // namespace

Tiling::Tiling(const Layout& layout, int64_t element_bytes, int64_t image_bytes, Walk walk)
    : layout_(layout),
      element_bytes_(element_bytes),
      most_bytes_(image_bytes),
      walk_(walk),
      collides_(walk.dim != kNoDimension &&
                Collides(walk, layout.dims[walk.dim].src, element_bytes)),
      extents_(layout.dims.size(), 1),
      image_(*LayOut(extents_)) {}

std::optional<Tiling::Image> Tiling::LayOut(const PerDimension<int64_t>& extents) const {
  Image image = {.strides = PerDimension<uint32_t>(extents.size(), 0)};
  int64_t span = image.run_bytes = element_bytes_;
  int64_t payload = element_bytes_;  // Exceeds the span if elements are repeated.
  int slots = 0;
  for (int dim = 0; dim < std::ssize(extents); ++dim) {
    if (extents[dim] == 1) continue;
    int64_t stride = layout_.dims[dim].src;
    const bool collides = dim == walk_.dim && collides_ && stride >= span;
    if (!image.repeats.empty() || stride >= span + kFreeGap || collides) {
      image.alignment =
          std::min(image.alignment, dim == walk_.dim ? kChunk : AlignmentFor(image.run_bytes));
      const int64_t least = span + kChunk - element_bytes_;  // No two runs share a chunk.
      stride = least + ((stride - least) & (image.alignment - 1));
      const Walk walk = dim == walk_.dim ? walk_ : Walk{};
      if (image.alignment == kChunk && Collides(walk, stride, element_bytes_)) stride += kChunk;
      image.repeats.push_back(dim);
    }
    image.strides[dim] = stride;
    span += (extents[dim] - 1) * stride;
    payload *= extents[dim];
    if (image.repeats.empty()) image.run_bytes = span;
    if (++slots > kSlots || image.repeats.size() > 2 || std::max(span, payload) > most_bytes_) {
      return std::nullopt;
    }
  }
  image.bytes = span + kImageSlack;
  return image;
}

int64_t Tiling::Largest(int dim, int64_t wanted) const {
  PerDimension<int64_t> extents = extents_;
  int64_t fits = extents[dim];
  int64_t too_large = wanted + 1;
  for (int64_t trial = wanted; trial > fits; trial = (fits + too_large) / 2) {
    extents[dim] = trial;
    (LayOut(extents) ? fits : too_large) = trial;
  }
  return fits;
}

int64_t Tiling::Evened(int dim, int64_t extent) const {
  const auto [size, src, dst] = layout_.dims[dim];
  if (extent == size) return extent;
  int64_t unit = kLine / std::gcd(kLine, std::gcd(src, dst));
  while (extent % unit > extent / 8) unit /= 2;
  const int64_t tiles = DivideUp(size, extent / unit * unit);
  return static_cast<int64_t>(RoundUpTo(unit, DivideUp(size, tiles)));
}

bool Tiling::TryExtents(PerDimension<int64_t> extents) {
  std::optional<Image> image = LayOut(extents);
  if (!image) return false;
  extents_ = std::move(extents);
  image_ = *std::move(image);
  return true;
}

bool Tiling::TryExtent(int dim, int64_t extent) {
  PerDimension<int64_t> extents = extents_;
  extents[dim] = extent;
  return TryExtents(std::move(extents));
}

void Tiling::Grow(int dim, int64_t wanted) {
  const int64_t size = layout_.dims[dim].size;
  wanted = std::min({wanted, size, most_bytes_});
  if (wanted <= extents_[dim] || (wanted == size && TryExtent(dim, size))) return;
  // Rarely, the evened-out tile does not fit: it has a gap between runs that the larger one closes.
  TryExtent(dim, std::max(extents_[dim], Evened(dim, Largest(dim, wanted))));
}

bool Tiling::GrowToWhole() {
  PerDimension<int64_t> sizes;
  for (const Dimension& dim : layout_.dims) sizes.push_back(dim.size);
  return layout_.count() <= most_bytes_ && TryExtents(std::move(sizes));
}

bool Tiling::Overlap(int dim, int64_t count) {
  const int64_t before = extents_[dim];
  most_bytes_ = kMostImageBytes;
  if (!TryExtent(dim, std::min(before + count, layout_.dims[dim].size))) return false;
  overlapping_ = dim;
  overlap_ = extents_[dim] - before;
  return true;
}

Fetch Tiling::FetchFor(std::span<const int, kSlots> slots) const {
  Fetch fetch = {.src = layout_.src,
                 .src_end = layout_.SrcRange(element_bytes_).end,
                 .element_bytes = static_cast<uint32_t>(element_bytes_)};
  for (int slot = 0; slot < kSlots; ++slot) {
    fetch.extent[slot] = extent(slots[slot]);
    fetch.stride_in_run[slot] = image_stride(slots[slot]);
  }
  // The threads divide the first repeat among themselves, so put the longer repeat first.
  auto repeats = image_.repeats;
  std::ranges::stable_sort(repeats, std::greater(), [&](int dim) { return extents_[dim]; });
  for (const int dim : repeats) {
    const int slot = static_cast<int>(std::ranges::find(slots, dim) - slots.begin());
    fetch.stride_in_run[slot] = 0;
    fetch.repeat[fetch.repeats++] = {slot, image_stride(dim), layout_.dims[dim].src};
  }

  int64_t run_alignment = image_.alignment;  // Divides the distance between any two runs.
  int64_t tile_span = element_bytes_;
  for (int dim = 0; dim < std::ssize(extents_); ++dim) {
    const int64_t stride = layout_.dims[dim].src;
    if (std::ranges::count(repeats, dim) != 0) run_alignment = std::gcd(run_alignment, stride);
    if (!IsWhole(dim)) run_alignment = std::gcd(run_alignment, stride * StepOf(dim));
    tile_span += (extents_[dim] - 1) * stride;
  }
  const auto latest_start =
      static_cast<int64_t>(image_.alignment - run_alignment + layout_.src % run_alignment);
  fetch.chunks = DivideUp(latest_start + image_.run_bytes, kChunk);
  fetch.alignment = image_.alignment;
  const int64_t together = image_.alignment / kChunk;
  fetch.columns =
      Divisor::Of(std::min(static_cast<uint32_t>(RoundUpTo(together, fetch.chunks)), kThreads));
  fetch.last_safe_start =
      fetch.src_end % kChunk == 0 ? UINT64_MAX : fetch.src_end / kChunk * kChunk - tile_span;
  return fetch;
}

uint64_t Tiling::Describe(std::span<const int> dims, int first_slot, Axes& axes) const {
  uint64_t all = 1;
  for (int at = 0; at < std::ssize(dims); ++at) {
    const int dim = dims[at];
    if (dim == kNoDimension || IsWhole(dim)) continue;
    const auto [size, src, dst] = layout_.dims[dim];
    const int64_t step = StepOf(dim);
    const int64_t tiles = 1 + DivideUp(size - extents_[dim], step);
    axes.axis[axes.count++] = {WideDivisor::Of(tiles), src * step, dst * step,
                               extents_[dim] > 1 ? first_slot + at : kSlots,
                               static_cast<uint32_t>(size - (tiles - 1) * step)};
    all *= tiles;
  }
  std::stable_sort(axes.axis, axes.axis + axes.count, [](const Axis& a, const Axis& b) {
    const auto rank = [](const Axis& axis) {
      return axis.slot == kSlots ? UINT64_MAX : std::min(axis.tiles.value, kFewTiles);
    };
    return rank(a) < rank(b);
  });
  if (axes.count > 1) std::rotate(axes.axis, axes.axis + axes.count - 1, axes.axis + axes.count);
  return all;
}

PerDimension<int> Tiling::SlotsFirst(const PerDimension<int>& dims, size_t slots) const {
  PerDimension<int> ordered;
  const auto has_extent = [&](int dim) { return extents_[dim] > 1; };
  std::ranges::copy_if(dims, std::back_inserter(ordered), has_extent);
  ordered.resize(slots, kNoDimension);
  std::ranges::remove_copy_if(dims, std::back_inserter(ordered), has_extent);
  return ordered;
}

}  // namespace cuvet::kernels
