#include "core/kernels/plan/tiling.h"

#include <algorithm>
#include <numeric>

namespace cuvet::kernels {
namespace {

// Memory is read in sectors, so a smaller gap costs nothing to fetch.
constexpr int64_t kSectorBytes = 32;
constexpr int64_t kLineBytes = 128;
constexpr int64_t kChunk = kChunkBytes;
// The image starts within a chunk, ends within another, and is read up to two words too far.
constexpr int64_t kImageSlack = 3 * kChunk;

}  // namespace

Tiling::Tiling(const Layout& layout, int64_t element_bytes, int64_t image_bytes, int spread)
    : layout_(layout),
      element_bytes_(element_bytes),
      most_bytes_(image_bytes),
      spread_(spread),
      extents_(layout.dims.size(), 1),
      image_(*LayOut()) {}

std::optional<Tiling::Image> Tiling::LayOut() const {
  Image image = {.strides = PerDimension<uint32_t>(extents_.size(), 0)};
  int64_t span = image.run_bytes = element_bytes_;
  int64_t payload = element_bytes_;  // More than the span, where elements repeat.
  int slots = 0;
  for (int dim = 0; dim < std::ssize(extents_); ++dim) {
    if (extents_[dim] == 1) continue;
    int64_t stride = layout_.dims[dim].src;
    const bool collides = dim == spread_ && stride % (2 * kChunk) == 0 && stride >= span;
    if (!image.repeats.empty() || stride >= span + kSectorBytes || collides) {
      // No two runs may share a chunk, and an odd number of chunks spreads them over the banks.
      const int64_t least = span + kChunk - element_bytes_;
      stride = least + ((stride - least) & (kChunk - 1));
      if (stride % (2 * kChunk) == 0) stride += kChunk;
      image.repeats.push_back(dim);
    }
    image.strides[dim] = stride;
    span += (extents_[dim] - 1) * stride;
    payload *= extents_[dim];
    if (image.repeats.empty()) image.run_bytes = span;
    if (++slots > kSlots || image.repeats.size() > 2 || std::max(span, payload) > most_bytes_) {
      return std::nullopt;
    }
  }
  image.bytes = span + kImageSlack;
  return image;
}

int64_t Tiling::Largest(int dim, int64_t wanted) {
  int64_t fits = extents_[dim];
  int64_t too_large = wanted + 1;
  for (int64_t trial = wanted; trial > fits; trial = (fits + too_large) / 2) {
    extents_[dim] = trial;
    (LayOut() ? fits : too_large) = trial;
  }
  return fits;
}

int64_t Tiling::Evened(int dim, int64_t extent) const {
  const auto [size, src, dst] = layout_.dims[dim];
  if (extent == size) return extent;
  int64_t unit = kLineBytes / std::gcd(kLineBytes, std::gcd(src, dst));
  while (extent % unit > extent / 8) unit /= 2;
  const int64_t tiles = DivideUp(size, extent / unit * unit);
  return DivideUp(DivideUp(size, tiles), unit) * unit;
}

void Tiling::Grow(int dim, int64_t wanted) {
  const int64_t before = extents_[dim];
  wanted = std::min({wanted, layout_.dims[dim].size, most_bytes_});
  if (wanted <= before) return;
  extents_[dim] = std::max(before, Evened(dim, Largest(dim, wanted)));
  // Rarely a smaller tile does not fit, as it has a gap that the larger one closes.
  if (std::optional<Image> image = LayOut()) {
    image_ = *std::move(image);
  } else {
    extents_[dim] = before;
  }
}

Fetch Tiling::FetchFor(std::span<const int, kSlots> slots) const {
  Fetch fetch = {.element_bytes = static_cast<uint32_t>(element_bytes_)};
  for (int slot = 0; slot < kSlots; ++slot) fetch.stride_in_run[slot] = image_stride(slots[slot]);
  for (const int dim : image_.repeats) {
    const int slot = static_cast<int>(std::ranges::find(slots, dim) - slots.begin());
    fetch.stride_in_run[slot] = 0;
    fetch.repeat[fetch.repeats++] = {slot, image_stride(dim), layout_.dims[dim].src};
  }
  if (fetch.repeats > 0) fetch.runs = Divisor::Of(extent(image_.repeats[0]));

  // Every run starts a multiple of this from the first.
  int64_t step = kChunk;
  for (int dim = 0; dim < std::ssize(extents_); ++dim) {
    const int64_t stride = layout_.dims[dim].src;
    if (std::ranges::count(image_.repeats, dim) != 0) step = std::gcd(step, stride);
    if (!IsWhole(dim)) step = std::gcd(step, stride * extents_[dim]);
  }
  const auto latest_start = static_cast<int64_t>(kChunk - step + layout_.src % step);
  fetch.chunks = Divisor::Of(DivideUp(latest_start + image_.run_bytes, kChunk));
  return fetch;
}

uint64_t Tiling::Describe(std::span<const int> dims, Axes& axes) const {
  uint64_t all = 1;
  Axis* next = axes.axis;
  for (const int dim : dims) {
    Axis& axis = *next++;
    if (dim == kNoDimension) continue;
    const auto [size, src, dst] = layout_.dims[dim];
    const int64_t tiles = DivideUp(size, extents_[dim]);
    axis = {static_cast<uint64_t>(tiles), src * extents_[dim], dst * extents_[dim],
            static_cast<uint32_t>(extents_[dim]),
            static_cast<uint32_t>(size - (tiles - 1) * extents_[dim])};
    all *= tiles;
  }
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
