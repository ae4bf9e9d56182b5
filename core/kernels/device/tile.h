// Finds a block's tile and fetches it.
#ifndef CUVET_CORE_KERNELS_DEVICE_TILE_H_
#define CUVET_CORE_KERNELS_DEVICE_TILE_H_

#include "core/kernels/device/arguments.h"

namespace cuvet::kernels {

struct Tile {
  uint64_t src;
  uint64_t dst;
  uint32_t extent[kSlots];
};

// Returns the remainder, and leaves the quotient in `n`.
CUVET_DEVICE uint64_t SplitWide(uint64_t& n, uint64_t divisor) {
  const uint64_t whole = n;
  n = n < divisor ? 0 : n / divisor;
  return whole - n * divisor;
}

// Moves `tile` to the place numbered `index` along `axes`, whose slots are the tile's from kFirst.
template <int kFirst, int kCount>
CUVET_DEVICE void Locate(const Axes& axes, uint64_t index, Tile& tile) {
  CUVET_UNROLL
  for (int i = 0; i < kCount; ++i) tile.extent[kFirst + i] = axes.axis[i].extent;
  CUVET_KEEP_ROLLED
  for (int at = 0; index != 0; ++at) {
    const Axis& axis = axes.axis[at];
    if (axis.tiles == 1) continue;
    const uint64_t place = SplitWide(index, axis.tiles);
    tile.src += place * axis.src_step;
    tile.dst += place * axis.dst_step;
    CUVET_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (i == at && place + 1 == axis.tiles) tile.extent[kFirst + i] = axis.last_extent;
    }
  }
}

// Where the tile's first element lies in its image.
CUVET_DEVICE uint32_t OriginOf(const Tile& tile) { return tile.src % kChunkBytes; }

// Indexing by a variable would move the tile out of the registers.
CUVET_DEVICE uint32_t ExtentOf(const Tile& tile, int slot) {
  const uint32_t low = slot == 0 ? tile.extent[0] : tile.extent[1];
  const uint32_t high = slot == 2 ? tile.extent[2] : tile.extent[3];
  return slot < 2 ? low : high;
}

// Fetches a run's chunk, if the run has that many. Nothing is read past the end of the run.
template <typename Block>
CUVET_DEVICE void FetchChunk(Block& block, uint32_t image, uint64_t src, uint32_t run_bytes,
                             uint32_t chunk) {
  const auto offset = static_cast<int32_t>(chunk * kChunkBytes - src % kChunkBytes);
  const int32_t left = static_cast<int32_t>(run_bytes) - offset;
  if (left > 0) block.Fetch(image + offset, src + offset, Least<uint32_t>(left, kChunkBytes));
}

template <typename Block>
CUVET_DEVICE void FetchTile(Block& block, const Fetch& fetch, const Tile& tile) {
  uint32_t run_bytes = fetch.element_bytes;
  CUVET_UNROLL
  for (int slot = 0; slot < kSlots; ++slot) {
    run_bytes += (tile.extent[slot] - 1) * fetch.stride_in_run[slot];
  }
  const uint32_t origin = OriginOf(tile);
  const Fetch::Repeat& inner = fetch.repeat[0];
  const Fetch::Repeat& outer = fetch.repeat[1];
  block.Each([&](uint32_t thread) {
    if (fetch.repeats == 0) {
      const uint32_t end = origin + run_bytes;
      CUVET_KEEP_ROLLED
      for (uint32_t at = thread * kChunkBytes; at < end; at += kThreads * kChunkBytes) {
        block.Fetch(at, tile.src - origin + at, Least(end - at, kChunkBytes));
      }
      return;
    }
    const uint32_t runs = ExtentOf(tile, inner.slot);
    const uint32_t count =
        fetch.chunks.value *
        (fetch.repeats == 1 ? runs : fetch.runs.value * ExtentOf(tile, outer.slot));
    CUVET_KEEP_ROLLED
    for (uint32_t index = thread; index < count; index += kThreads) {
      uint32_t run = index;
      const uint32_t chunk = fetch.chunks.Split(run);
      uint32_t image = origin;
      uint64_t src = tile.src;
      if (fetch.repeats == 2) {
        uint32_t layer = run;
        run = fetch.runs.Split(layer);
        if (run >= runs) continue;
        image += layer * outer.image_stride;
        src += layer * outer.src_stride;
      }
      FetchChunk(block, image + run * inner.image_stride, src + run * inner.src_stride, run_bytes,
                 chunk);
    }
  });
  block.AwaitFetches();
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_TILE_H_
