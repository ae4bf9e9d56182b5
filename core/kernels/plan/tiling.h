#ifndef CUVET_CORE_KERNELS_PLAN_TILING_H_
#define CUVET_CORE_KERNELS_PLAN_TILING_H_

#include <optional>
#include <span>

#include "core/kernels/device/arguments.h"
#include "core/kernels/plan/layout.h"

namespace cuvet::kernels {

// The most shared memory for a tile. The limit keeps every Divisor exact and a tile's 32-bit sums
// from wrapping, and lets four blocks fit on a multiprocessor of the larger GPUs.
inline constexpr int64_t kMostImageBytes = 44 << 10;
static_assert((kMostImageBytes + kMostWorkers) * kMostImageBytes < int64_t{1} << 31);

// The dimension index of an unused slot.
inline constexpr int kNoDimension = -1;

// How a warp will read shared memory: `bytes` at each of several consecutive indices of `dim`.
struct Walk {
  int dim = kNoDimension;
  int64_t bytes = 0;  // Zero if each thread reads a different index.
};

// Chooses a tile's extents, starting from one element, and lays out its image in shared memory.
class Tiling {
 public:
  // `layout` must be simplified and outlive this object. The image is padded so that `walk` has few
  // bank conflicts.
  Tiling(const Layout& layout, int64_t element_bytes, int64_t image_bytes, Walk walk);

  // Grows the tile along `dim`, as near to `wanted` as shared memory allows while cutting the
  // dimension evenly and at aligned addresses. The tile never shrinks.
  void Grow(int dim, int64_t wanted);

  // Makes the whole layout one tile, if it fits. That spares a small call the search for a shape.
  bool GrowToWhole();

  // Makes adjacent tiles along `dim` overlap by `count` elements. Returns false if the larger image
  // does not fit. The tile must not grow afterwards.
  bool Overlap(int dim, int64_t count);

  int64_t extent(int dim) const { return dim == kNoDimension ? 1 : extents_[dim]; }
  bool IsWhole(int dim) const { return extents_[dim] == layout_.dims[dim].size; }
  uint32_t image_stride(int dim) const { return dim == kNoDimension ? 0 : image_.strides[dim]; }
  uint32_t image_bytes() const { return image_.bytes; }

  // Reorders `dims`: first those of extent above 1, padded to `slots` entries, then the rest.
  PerDimension<int> SlotsFirst(const PerDimension<int>& dims, size_t slots) const;

  // `slots` gives each slot's dimension, and must include every dimension of extent above 1.
  Fetch FetchFor(std::span<const int, kSlots> slots) const;

  // Fills `axes` with how `dims` are cut into tiles, and returns the number of tiles. `dims` begins
  // with the slots from `first_slot` on. A slot with few tiles varies fastest, so that tiles which
  // share a sector run at about the same time.
  uint64_t Describe(std::span<const int> dims, int first_slot, Axes& axes) const;

 private:
  struct Image {
    PerDimension<uint32_t> strides;
    absl::InlinedVector<int, 2> repeats;
    int64_t run_bytes = 0;
    int64_t alignment = kLineBytes;
    int64_t bytes = 0;
  };

  // Returns nullopt if the kernels cannot handle a tile of these extents.
  std::optional<Image> LayOut(const PerDimension<int64_t>& extents) const;
  // Both give the tile new extents and return true, if the kernels can handle those.
  bool TryExtents(PerDimension<int64_t> extents);
  bool TryExtent(int dim, int64_t extent);
  int64_t StepOf(int dim) const { return extents_[dim] - (dim == overlapping_ ? overlap_ : 0); }
  int64_t Largest(int dim, int64_t wanted) const;
  int64_t Evened(int dim, int64_t extent) const;

  const Layout& layout_;
  int64_t element_bytes_;
  int64_t most_bytes_;
  Walk walk_;
  bool collides_;  // Whether `walk_` has bank conflicts at the source's stride.
  PerDimension<int64_t> extents_;
  int overlapping_ = kNoDimension;
  int64_t overlap_ = 0;
  Image image_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_TILING_H_
