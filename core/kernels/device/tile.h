// Finds a block's tile and fetches it.
#ifndef CUVET_CORE_KERNELS_DEVICE_TILE_H_
#define CUVET_CORE_KERNELS_DEVICE_TILE_H_

#include "core/kernels/device/arguments.h"

namespace cuvet::kernels {

// Where a tile stands along slot 0.
struct Ends {
  bool is_first = true;
  bool is_last = true;
};

struct Tile {
  CUVET_DEVICE Tile(const Fetch& fetch, uint64_t dst) : src(fetch.src), dst(dst) {
    CUVET_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) extent[slot] = fetch.extent[slot];
  }

  // Goes from the first place along `axes` to the one numbered `index`.
  CUVET_DEVICE Ends Move(const Axes& axes, uint64_t index) {
    Ends ends;
    if (axes.count == 0) return ends;
    CUVET_KEEP_ROLLED
    for (int at = 1; at < axes.count; ++at)
      Move(axes.axis[at], axes.axis[at].tiles.Split(index), ends);
    Move(axes.axis[0], index, ends);
    return ends;
  }

  // Where the first element lies in the image.
  CUVET_DEVICE uint32_t origin() const { return src % kLineBytes; }

  // Here and below, indexing by a variable would move the tile out of the registers.
  CUVET_DEVICE uint32_t ExtentOf(int wanted) const {
    uint32_t found = 1;
    CUVET_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) found = slot == wanted ? extent[slot] : found;
    return found;
  }

  uint64_t src;
  uint64_t dst;
  uint32_t extent[kSlots];

 private:
  CUVET_DEVICE void Move(const Axis& axis, uint64_t place, Ends& ends) {
    src += place * axis.src_step;
    dst += place * axis.dst_step;
    const bool is_last = place + 1 == axis.tiles.value;
    if (axis.slot == 0) ends = {place == 0, is_last};
    if (!is_last) return;
    CUVET_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      extent[slot] = slot == axis.slot ? axis.last_extent : extent[slot];
    }
  }
};

// Fetches that follow each other directly cost a third as much.
inline constexpr uint32_t kFetchBatch = 4;

// Starts a thread's share of fetching contiguous bytes. They begin in the image's first line, at
// the same place as in their own.
template <typename Block>
CUVET_DEVICE void FetchRun(Block& block, uint32_t thread, uint64_t first, uint32_t bytes) {
  constexpr uint32_t kRound = kThreads * kChunkBytes;
  const uint32_t origin = first % kLineBytes;
  const uint32_t end = origin + bytes;
  uint32_t at = thread * kChunkBytes;
  if (at + kChunkBytes <= origin) at += kRound;
  CUVET_KEEP_ROLLED
  for (; at < end; at += kFetchBatch * kRound) {
    const uint64_t src = first - origin + at;
    CUVET_UNROLL
    for (uint32_t on = 0; on < kFetchBatch * kRound; on += kRound) {
      if (at + on < end) block.Fetch(at + on, src + on);
    }
  }
}

template <typename Block>
class TileFetch {
 public:
  CUVET_DEVICE TileFetch(Block& block, const Fetch& fetch, const Tile& tile)
      : block_(block), fetch_(fetch), tile_(tile), run_bytes_(fetch.element_bytes) {
    CUVET_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      run_bytes_ += (tile.extent[slot] - 1) * fetch.stride_in_run[slot];
    }
  }

  CUVET_DEVICE void Run() {
    block_.Each([&](uint32_t thread) {
      if (tile_.src > fetch_.last_safe_start) return FetchRuns<true>(thread);
      if (fetch_.repeats == 0) return FetchRun(block_, thread, tile_.src, run_bytes_);
      FetchRuns<false>(thread);
    });
    block_.AwaitFetches();
  }

 private:
  // A thread takes the same chunk of several runs.
  template <bool kMindsTheEnd>
  CUVET_DEVICE void FetchRuns(uint32_t thread) {
    const auto& [inner, outer] = fetch_.repeat;
    const uint32_t at_once = fetch_.columns.Quotient(kThreads);
    uint32_t first_run = thread;
    const uint32_t column = fetch_.columns.Split(first_run);
    if (first_run >= at_once) return;
    const uint32_t runs = tile_.ExtentOf(inner.slot);
    const uint32_t layers = tile_.ExtentOf(outer.slot);
    CUVET_KEEP_ROLLED
    for (uint32_t layer = 0; layer < layers; ++layer) {
      CUVET_KEEP_ROLLED
      for (uint32_t on = column * kChunkBytes; on < fetch_.chunks * kChunkBytes;
           on += kThreads * kChunkBytes) {
        uint32_t image =
            tile_.origin() + layer * outer.image_stride + first_run * inner.image_stride;
        uint64_t src = tile_.src + layer * outer.src_stride + first_run * inner.src_stride;
        CUVET_KEEP_ROLLED
        for (auto left = static_cast<int32_t>(runs - first_run); left > 0;) {
          CUVET_UNROLL
          for (uint32_t i = 0; i < (kMindsTheEnd ? 1 : kFetchBatch); ++i) {
            const auto offset = static_cast<int32_t>(on - (image & (fetch_.alignment - 1)));
            const bool is_in_run = offset + (kChunkBytes - 1) < run_bytes_ + (kChunkBytes - 1);
            if (left > 0 && is_in_run) FetchChunk(image + offset, src + offset, kMindsTheEnd);
            left -= static_cast<int32_t>(at_once);
            image += at_once * inner.image_stride;
            src += at_once * inner.src_stride;
          }
        }
      }
    }
  }

  // To read on to the end of a chunk is harmless, but past an allocation checkers report it.
  CUVET_DEVICE void FetchChunk(uint32_t image, uint64_t src, bool minds_the_end) {
    if (!minds_the_end || src + kChunkBytes <= fetch_.src_end) return block_.Fetch(image, src);
    CUVET_KEEP_ROLLED
    for (; src < fetch_.src_end; ++src)
      block_.SetImage(image++, block_.template Load<uint8_t>(src));
  }

  Block& block_;
  const Fetch& fetch_;
  const Tile& tile_;
  uint32_t run_bytes_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_TILE_H_
