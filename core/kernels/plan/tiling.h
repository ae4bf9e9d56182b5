#ifndef CUVET_CORE_KERNELS_PLAN_TILING_H_
#define CUVET_CORE_KERNELS_PLAN_TILING_H_

#include <optional>
#include <span>

#include "core/kernels/device/arguments.h"
#include "core/kernels/plan/layout.h"

namespace cuvet::kernels {

// Keeps every Divisor exact and every 32-bit sum of a tile from wrapping. With it four blocks fit
// on a multiprocessor of the larger GPUs.
inline constexpr int64_t kMostImageBytes = 44 << 10;
static_assert((kMostImageBytes + kMostWorkers) * kMostImageBytes < int64_t{1} << 31);

// In place of a dimension's index, for a slot that is not used.
inline constexpr int kNoDimension = -1;

// The threads of a warp will read `bytes` at each of several steps along `dim`.
struct Walk {
  int dim = kNoDimension;
  int64_t bytes = 0;  // Zero if they take a step each.
};

// Chooses the extents of a tile, and lays out its image. It starts as one element.
class Tiling {
 public:
  // `layout` is simplified and outlives this. The image is laid out so that `walk` seldom comes
  // back to the same bank.
  Tiling(const Layout& layout, int64_t element_bytes, int64_t image_bytes, Walk walk);

  // Extends the tile along a dimension, as near to `wanted` as fits the image and cuts the
  // dimension evenly and at aligned addresses. It never shrinks.
  void Grow(int dim, int64_t wanted);

  // Makes the tiles of a dimension overlap by `count`, at the cost of a larger image. False if that
  // would be too large. The tile must not grow afterwards.
  bool Overlap(int dim, int64_t count);

  int64_t extent(int dim) const { return dim == kNoDimension ? 1 : extents_[dim]; }
  bool IsWhole(int dim) const { return extents_[dim] == layout_.dims[dim].size; }
  uint32_t image_stride(int dim) const { return dim == kNoDimension ? 0 : image_.strides[dim]; }
  uint32_t image_bytes() const { return image_.bytes; }

  // Puts those of `dims` that have an extent first, and pads them to `slots`.
  PerDimension<int> SlotsFirst(const PerDimension<int>& dims, size_t slots) const;

  // `slots` holds the dimension of each slot, and so every one with an extent.
  Fetch FetchFor(std::span<const int, kSlots> slots) const;

  // The axes of `dims`, which begin with the slots from `first_slot` on. Returns the number of
  // tiles. A slot with few tiles is the fastest, so that tiles which share a sector run at about
  // the same time.
  uint64_t Describe(std::span<const int> dims, int first_slot, Axes& axes) const;

 private:
  struct Image {
    PerDimension<uint32_t> strides;
    absl::InlinedVector<int, 2> repeats;
    int64_t run_bytes = 0;
    int64_t alignment = kLineBytes;
    int64_t bytes = 0;
  };

  // Empty if the kernels cannot take a tile of the present extents.
  std::optional<Image> LayOut() const;
  int64_t StepOf(int dim) const { return extents_[dim] - (dim == overlapping_ ? overlap_ : 0); }
  int64_t Largest(int dim, int64_t wanted);
  int64_t Evened(int dim, int64_t extent) const;

  const Layout& layout_;
  int64_t element_bytes_;
  int64_t most_bytes_;
  Walk walk_;
  bool collides_;  // Whether the walk would, at its stride in the source.
  PerDimension<int64_t> extents_;
  int overlapping_ = kNoDimension;
  int64_t overlap_ = 0;
  Image image_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_TILING_H_
