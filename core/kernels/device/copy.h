// The copy kernel. A granule is the widest unit, up to a chunk, to which all is aligned.
#ifndef CUVET_CORE_KERNELS_DEVICE_COPY_H_
#define CUVET_CORE_KERNELS_DEVICE_COPY_H_

#include "core/kernels/device/tile.h"

namespace cuvet::kernels {

struct alignas(kChunkBytes) Chunk {
  uint32_t word[4];
};

template <typename Granule, typename Block>
class TileCopy {
 public:
  CUVET_DEVICE TileCopy(Block& block, const CopyArguments& args)
      : block_(block), args_(args), tile_{args.src, args.dst, {}} {}

  CUVET_DEVICE void Run() {
    Locate<0, kSlots>(args_.axes, args_.first_block + block_.index(), tile_);
    FetchTile(block_, args_.fetch, tile_);
    first_ = {OriginOf(tile_), tile_.dst};
    CUVET_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      if (args_.is_reversed[slot]) Step(first_, slot, 1 - int64_t{tile_.extent[slot]});
    }
    block_.Each([&](uint32_t thread) {
      if constexpr (sizeof(Granule) < sizeof(uint32_t)) {
        if (args_.gather != Gather::kNone) return WriteRows(thread);
      }
      if (args_.slots <= 2) return WriteGranules<2>(thread);
      WriteGranules<kSlots>(thread);
    });
  }

 private:
  using Gather = CopyArguments::Gather;

  static constexpr uint32_t kPerChunk = kChunkBytes / sizeof(Granule);

  struct Place {
    uint32_t image;
    uint64_t dst;
  };

  template <typename Count>
  CUVET_DEVICE void Step(Place& place, int slot, Count count) const {
    place.image += static_cast<uint32_t>(count) * args_.image_stride[slot];
    place.dst += count * args_.dst_stride[slot];
  }

  // Finds the place numbered `index` in slots kFirst to kEnd. False if it lies beyond the tile.
  template <int kFirst, int kEnd>
  CUVET_DEVICE bool Find(uint32_t index, Place& place) const {
    bool is_inside = true;
    place = first_;
    CUVET_UNROLL
    for (int slot = kFirst; slot < kEnd; ++slot) {
      const uint32_t at = slot + 1 < kEnd ? args_.extent[slot].Split(index) : index;
      is_inside &= at < tile_.extent[slot];
      Step(place, slot, at);
    }
    return is_inside;
  }

  template <int kEnd>
  CUVET_DEVICE void WriteGranules(uint32_t thread) const {
    uint32_t count = tile_.extent[kEnd - 1];
    CUVET_UNROLL
    for (int slot = 0; slot + 1 < kEnd; ++slot) count *= args_.extent[slot].value;
    for (uint32_t index = thread; index < count; index += kThreads) {
      Place place;
      if (Find<0, kEnd>(index, place)) {
        block_.Store(place.dst, block_.template Image<Granule>(place.image));
      }
    }
  }

  // Narrow stores cannot fill the bus, so contiguous rows of the destination are written by the
  // chunk. A row is slot 0, or slots 0 and 1; in that case the planner gives slot 1 no extent.
  CUVET_DEVICE void WriteRows(uint32_t thread) const {
    const uint32_t length =
        tile_.extent[0] * (args_.gather == Gather::kTwoSlots ? tile_.extent[1] : 1);
    const uint32_t rows = args_.extent[1].value * args_.extent[2].value * tile_.extent[3];
    CUVET_KEEP_ROLLED
    for (uint32_t index = thread; index < rows * args_.row_chunks.value; index += kThreads) {
      uint32_t number = index;
      const uint32_t chunk = args_.row_chunks.Split(number);
      Place row;
      if (!Find<1, kSlots>(number, row)) continue;
      const uint32_t start = HeadOf(row) + chunk * kPerChunk;
      if (start + kPerChunk > length) continue;
      block_.Store(row.dst + start * sizeof(Granule), Collect(row, start, chunk));
    }
    if (args_.has_ragged_rows) WriteRowEnds(thread, rows, length);
  }

  CUVET_DEVICE void WriteRowEnds(uint32_t thread, uint32_t rows, uint32_t length) const {
    CUVET_KEEP_ROLLED
    for (uint32_t number = thread / kPerChunk; number < rows; number += kThreads / kPerChunk) {
      Place row;
      if (!Find<1, kSlots>(number, row)) continue;
      const uint32_t head = Least(HeadOf(row), length);
      const uint32_t body = (length - head) / kPerChunk * kPerChunk;
      CUVET_KEEP_ROLLED
      for (uint32_t loose = thread % kPerChunk; loose < length - body; loose += kPerChunk) {
        const uint32_t at = loose < head ? loose : loose + body;
        const uint32_t image =
            args_.gather == Gather::kTwoSlots ? InRow<true>(row, at) : InRow<false>(row, at);
        block_.Store(row.dst + at * sizeof(Granule), block_.template Image<Granule>(image));
      }
    }
  }

  // The granules before the row's first whole chunk.
  static CUVET_DEVICE uint32_t HeadOf(const Place& row) {
    return -static_cast<uint32_t>(row.dst) % kChunkBytes / sizeof(Granule);
  }

  template <bool kTwoSlots>
  CUVET_DEVICE uint32_t InRow(const Place& row, uint32_t at) const {
    const uint32_t straight = row.image + at * args_.image_stride[0];
    if constexpr (!kTwoSlots) return straight;
    const uint32_t jump = args_.image_stride[1] - args_.extent[0].value * args_.image_stride[0];
    return straight + args_.extent[0].Quotient(at) * jump;
  }

  CUVET_DEVICE Chunk Collect(const Place& row, uint32_t start, uint32_t number) const {
    if (args_.gather == Gather::kOneSlot) return CollectApart<false>(row, start, number);
    if (args_.gather == Gather::kTwoSlots) return CollectApart<true>(row, start, number);
    const uint32_t image = InRow<false>(row, start);
    Chunk chunk;
    uint32_t low = block_.template Image<uint32_t>(image & ~3u);
    CUVET_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t high = block_.template Image<uint32_t>((image & ~3u) + 4 * (i + 1));
      chunk.word[i] = FunnelShift(low, high, 8 * image);
      low = high;
    }
    return chunk;
  }

  // Neighbouring chunks start in the same bank of the image, so each takes its granules in an
  // order of its own, and sorts them afterwards.
  template <bool kTwoSlots>
  CUVET_DEVICE Chunk CollectApart(const Place& row, uint32_t start, uint32_t number) const {
    const uint32_t flip = (number + number / 8 * (kPerChunk / 4)) % kPerChunk;
    Chunk chunk = {};
    CUVET_UNROLL
    for (uint32_t i = 0; i < kPerChunk; ++i) {
      const uint32_t granule =
          block_.template Image<Granule>(InRow<kTwoSlots>(row, start + (i ^ flip)));
      const uint32_t byte = i * sizeof(Granule);
      chunk.word[byte / 4] += granule << byte % 4 * 8;
    }
    const uint32_t byte_flip = flip * sizeof(Granule);
    CUVET_UNROLL
    for (uint32_t& word : chunk.word) word = FlipBytes(word, byte_flip % 4);
    const uint32_t* word = chunk.word;
    if (byte_flip & 4) chunk = {word[1], word[0], word[3], word[2]};
    if (byte_flip & 8) chunk = {word[2], word[3], word[0], word[1]};
    return chunk;
  }

  Block& block_;
  const CopyArguments& args_;
  Tile tile_;
  Place first_ = {};
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_COPY_H_
