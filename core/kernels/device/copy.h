// The copy kernel. A granule is the widest unit, up to a chunk, to which all is aligned.
#ifndef CUVET_CORE_KERNELS_DEVICE_COPY_H_
#define CUVET_CORE_KERNELS_DEVICE_COPY_H_

#include "core/kernels/device/tile.h"

namespace cuvet::kernels {

template <typename Granule, typename Block>
class TileCopy {
 public:
  CUVET_DEVICE TileCopy(Block& block, const CopyArguments& args)
      : block_(block), args_(args), tile_(args.fetch, args.dst) {}

  CUVET_DEVICE void Run() {
    ends_ = tile_.Move(args_.axes, args_.first_block + block_.index());
    TileFetch<Block>(block_, args_.fetch, tile_).Run();
    first_ = {tile_.origin(), tile_.dst};
    CUVET_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      if (args_.is_reversed[slot]) Step(first_, slot, 1 - int64_t{tile_.extent[slot]});
    }
    block_.Each([&](uint32_t thread) {
      if constexpr (kPerChunk > 1) {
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

  // The tile's part of a row ends at the first aligned address from `length` on.
  struct RowEnd {
    CUVET_DEVICE uint32_t Of(const Place& row) const { return length + GranulesTo(row, alignment); }

    uint32_t length;
    uint32_t alignment;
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
    const uint32_t rows = args_.extent[1].value * args_.extent[2].value * tile_.extent[3];
    if (args_.gather == Gather::kManyJumps) {
      WriteChunks<Gather::kManyJumps>(thread, rows);
    } else if (args_.gather == Gather::kOneJump) {
      WriteChunks<Gather::kOneJump>(thread, rows);
    } else if (args_.gather == Gather::kOneSlot || kPerChunk <= 4) {
      WriteChunks<Gather::kOneSlot>(thread, rows);
    } else {
      WriteChunks<Gather::kContiguous>(thread, rows);
    }
    if (args_.has_ragged_rows && (StartsRow() || EndsRow())) WriteRowEnds(thread, rows);
  }

  // A thread takes the same chunk of several rows, so that much is worked out only once.
  template <Gather kGather>
  CUVET_DEVICE void WriteChunks(uint32_t thread, uint32_t rows) const {
    const Divisor chunks = StartsRow() || EndsRow() ? args_.row_chunks : args_.step_chunks;
    const uint32_t at_once = Greatest(chunks.Quotient(kThreads), 1u);
    uint32_t first_row = thread;
    const uint32_t first_chunk = chunks.Split(first_row);
    if (first_row >= at_once) return;
    const uint32_t alignment = StartsRow() ? kChunkBytes : kSectorBytes;
    const RowEnd end = EndOfRows();
    CUVET_KEEP_ROLLED
    for (uint32_t chunk = first_chunk; chunk < chunks.value; chunk += kThreads) {
      CUVET_KEEP_ROLLED
      for (uint32_t number = first_row; number < rows; number += at_once) {
        Place row;
        if (!FindRow(number, row)) continue;
        const uint32_t start = GranulesTo(row, alignment) + chunk * kPerChunk;
        if (start + kPerChunk > end.Of(row)) continue;
        block_.Store(row.dst + start * sizeof(Granule), Collect<kGather>(row, start, chunk));
      }
    }
  }

  CUVET_DEVICE void WriteRowEnds(uint32_t thread, uint32_t rows) const {
    CUVET_KEEP_ROLLED
    for (uint32_t number = thread / kPerChunk; number < rows; number += kThreads / kPerChunk) {
      Place row;
      if (!FindRow(number, row)) continue;
      const uint32_t length = EndOfRows().Of(row);
      const uint32_t head = Least(GranulesTo(row, kChunkBytes), length);
      const uint32_t body = (length - head) / kPerChunk * kPerChunk;
      CUVET_KEEP_ROLLED
      for (uint32_t loose = thread % kPerChunk + (StartsRow() ? 0 : head); loose < length - body;
           loose += kPerChunk) {
        const uint32_t at = loose < head ? loose : loose + body;
        const uint32_t jumps = args_.extent[0].Quotient(at);
        const uint32_t image = row.image + at * args_.image_stride[0] + jumps * Jump();
        block_.Store(row.dst + at * sizeof(Granule), block_.template Image<Granule>(image));
      }
    }
  }

  CUVET_DEVICE bool FindRow(uint32_t number, Place& row) const {
    return args_.slots <= 2 ? Find<1, 2>(number, row) : Find<1, kSlots>(number, row);
  }

  CUVET_DEVICE bool StartsRow() const { return !args_.tiles_overlap || ends_.is_first; }
  CUVET_DEVICE bool EndsRow() const { return !args_.tiles_overlap || ends_.is_last; }

  static CUVET_DEVICE uint32_t GranulesTo(const Place& row, uint32_t alignment) {
    return (-static_cast<uint32_t>(row.dst) & (alignment - 1)) / sizeof(Granule);
  }

  CUVET_DEVICE RowEnd EndOfRows() const {
    if (!EndsRow()) return {args_.step_chunks.value * kPerChunk, kSectorBytes};
    return {tile_.extent[0] * (args_.JoinsSlots() ? tile_.extent[1] : 1), 1};
  }

  // In the image, from the end of slot 0 to its next start.
  CUVET_DEVICE uint32_t Jump() const {
    return args_.image_stride[1] - args_.extent[0].value * args_.image_stride[0];
  }

  template <Gather kGather>
  CUVET_DEVICE Chunk Collect(const Place& row, uint32_t start, uint32_t number) const {
    if (kGather == Gather::kContiguous) return CollectContiguous(row, start);
    uint32_t image = row.image;
    if constexpr (kGather != Gather::kOneSlot) {
      uint32_t outer = start;
      start = args_.extent[0].Split(outer);
      image += outer * args_.image_stride[1];
    }
    image += start * args_.image_stride[0];
    // Neighbouring chunks start in the same bank, so each takes an order of its own.
    const uint32_t flip = (number + number / 8 * (kPerChunk / 4)) % kPerChunk;
    if constexpr (kGather == Gather::kManyJumps) {
      // Counted from the start of slot 0, places are small enough for a cheaper division.
      constexpr uint32_t kScaleBits = 20;
      const uint32_t scale = (args_.extent[0].inverse >> (31 - kScaleBits)) + 1;
      return CollectFrom(flip, [&](uint32_t at) {
        return image + at * args_.image_stride[0] + ((start + at) * scale >> kScaleBits) * Jump();
      });
    } else {
      const uint32_t before_jump = args_.extent[0].value - start;
      return CollectFrom(flip, [&](uint32_t at) {
        const bool has_jumped = kGather == Gather::kOneJump && at >= before_jump;
        return at * args_.image_stride[0] + (has_jumped ? image + Jump() : image);
      });
    }
  }

  CUVET_DEVICE Chunk CollectContiguous(const Place& row, uint32_t start) const {
    const uint32_t image = row.image + start * sizeof(Granule);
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

  // Reads granule i ^ flip in turn i, and sorts the granules afterwards.
  template <typename Where>
  CUVET_DEVICE Chunk CollectFrom(uint32_t flip, Where where) const {
    Chunk chunk = {};
    CUVET_UNROLL
    for (uint32_t i = 0; i < kPerChunk; ++i) {
      const uint64_t granule = block_.template Image<Granule>(where(i ^ flip));
      const uint32_t byte = i * sizeof(Granule);
      chunk.word[byte / 4] += static_cast<uint32_t>(granule) << byte % 4 * 8;
      if constexpr (sizeof(Granule) == 8) chunk.word[byte / 4 + 1] = granule >> 32;
    }
    const uint32_t byte_flip = flip * sizeof(Granule);
    if constexpr (sizeof(Granule) < 4) {
      CUVET_UNROLL
      for (uint32_t& word : chunk.word) word = FlipBytes(word, byte_flip % 4);
    }
    const uint32_t* word = chunk.word;
    if (byte_flip & 4) chunk = {word[1], word[0], word[3], word[2]};
    if (byte_flip & 8) chunk = {word[2], word[3], word[0], word[1]};
    return chunk;
  }

  Block& block_;
  const CopyArguments& args_;
  Tile tile_;
  Ends ends_ = {};
  Place first_ = {};
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_COPY_H_
