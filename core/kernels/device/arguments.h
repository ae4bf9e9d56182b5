// What the planners tell the kernels.
//
// Copies and reductions work tile by tile. A tile is a box of up to four dimensions, its slots. A
// block fetches the tile into shared memory in aligned chunks, whatever the layout, and works from
// that image, where any access is cheap. In the image each slot has a stride of its own, which
// equals the real one modulo the chunk size; so chunks are aligned at both ends of the fetch.
#ifndef CUVET_CORE_KERNELS_DEVICE_ARGUMENTS_H_
#define CUVET_CORE_KERNELS_DEVICE_ARGUMENTS_H_

#include <cstdint>

#include "core/kernels/device/portable.h"
#include "cuvet/kernels.h"

namespace cuvet::kernels {

inline constexpr uint32_t kThreads = 256;
inline constexpr int kResidentBlocks = 4;  // Some fetch while others work.
inline constexpr uint32_t kChunkBytes = 16;
inline constexpr uint32_t kSectorBytes = 32;  // The least that memory reads or writes.
inline constexpr uint32_t kLineBytes = 128;   // Of the caches, and across all banks of the image.
inline constexpr uint32_t kWarpThreads = 32;
inline constexpr int kSlots = 4;
inline constexpr int kMaxAxes = 16;

// In a reduction each thread stands for several workers, which gives it independent loads. A tile
// of wide elements has work for fewer.
inline constexpr uint32_t kMostWorkersPerThread = 4;
inline constexpr uint32_t kMostWorkers = kThreads * kMostWorkersPerThread;
template <uint64_t kElementBytes>
inline constexpr uint32_t kWorkersPerThreadFor = kElementBytes < 8 ? kMostWorkersPerThread : 2;

struct alignas(kChunkBytes) Chunk {
  uint32_t word[4];
};

// Divides without a division. Exact while dividend times divisor stays under 2^31.
struct Divisor {
  static Divisor Of(int64_t value) {
    return {static_cast<uint32_t>(value),
            static_cast<uint32_t>(((int64_t{1} << 31) + value - 1) / value)};
  }

  CUVET_DEVICE uint32_t Quotient(uint32_t n) const { return MultiplyHigh(2 * n, inverse); }

  // Returns the remainder, and leaves the quotient in `n`.
  CUVET_DEVICE uint32_t Split(uint32_t& n) const {
    const uint32_t whole = n;
    n = Quotient(n);
    return whole - n * value;
  }

  uint32_t value = 1;
  uint32_t inverse = 1u << 31;
};

// The same for any dividend under 2^62.
struct WideDivisor {
  static WideDivisor Of(uint64_t value) {
    uint32_t bits = 0;
    while (uint64_t{1} << bits < value) ++bits;
    const auto scaled = static_cast<unsigned __int128>(1) << (63 + bits);
    return {value, static_cast<uint64_t>((scaled + value - 1) / value), bits};
  }

  CUVET_DEVICE uint64_t Split(uint64_t& n) const {
    const uint64_t whole = n;
    n = MultiplyHigh(2 * n, inverse) >> shift;
    return whole - n * value;
  }

  uint64_t value = 1;
  uint64_t inverse = uint64_t{1} << 63;
  uint32_t shift = 0;
};

// One dimension, cut into several tiles.
struct Axis {
  WideDivisor tiles;
  int64_t src_step = 0;  // From one tile to the next.
  int64_t dst_step = 0;
  int slot = kSlots;  // No slot, if its tiles are one element thick.
  uint32_t last_extent = 1;
};

// The first is the slowest, and so needs no division; the rest go from the fastest.
struct Axes {
  int count = 0;
  Axis axis[kMaxAxes];
};

// How a tile is fetched: as runs of nearly contiguous bytes, which up to two slots repeat.
struct Fetch {
  struct Repeat {
    int slot = kSlots;
    uint32_t image_stride = 0;
    int64_t src_stride = 0;
  };

  uint64_t src = 0;
  uint64_t src_end = 0;
  // A tile that starts past this may end in the same chunk as the source.
  uint64_t last_safe_start = 0;
  uint32_t extent[kSlots] = {1, 1, 1, 1};  // Of a whole tile.
  uint32_t element_bytes = 0;
  uint32_t stride_in_run[kSlots] = {};  // Zero for a slot that repeats the run.
  int repeats = 0;
  Repeat repeat[2];
  // Threads take a run's chunks from the last multiple of this before it, and the image is aligned
  // as the source is to this. Otherwise the cache is asked for some sectors twice.
  uint32_t alignment = kChunkBytes;
  uint32_t chunks = 0;  // The most from there to the run's end.
  Divisor columns;      // The threads that share a run.
};

// Slots are in the order of the destination's strides.
struct CopyArguments {
  // How a chunk of the destination is collected from the image, if it is written whole.
  // With jumps, a row goes on from the end of slot 0 to the next place in slot 1.
  enum class Gather : uint8_t { kNone, kContiguous, kOneSlot, kOneJump, kManyJumps };

  CUVET_DEVICE bool JoinsSlots() const { return gather >= Gather::kOneJump; }

  uint64_t first_block = 0;
  uint64_t dst = 0;
  Fetch fetch;
  // Both are those of a walk that ascends in the destination.
  int32_t image_stride[kSlots] = {};
  int64_t dst_stride[kSlots] = {};
  bool is_reversed[kSlots] = {};  // Whether that walk starts at the slot's end.
  Divisor extent[kSlots];
  int slots = 0;
  Gather gather = Gather::kNone;
  // If tiles overlap in slot 0, each takes its part of a row from one sector's start to another's,
  // as memory is slow to write part of a sector.
  bool tiles_overlap = false;
  bool has_ragged_rows = false;  // Whether a row of the destination may start or end in a chunk.
  Divisor row_chunks;
  Divisor step_chunks;  // From one such tile to the next.
  Axes axes;
};

// The length of a row of totals in the image. An odd one spreads the lanes over the banks.
CUVET_DEVICE constexpr uint32_t TotalsPerRow(uint32_t results) { return results | 1; }

// Slots 0 and 1 are kept, and slots 2 and 3 reduced.
struct ReduceArguments {
  uint64_t first_block = 0;
  uint64_t dst = 0;
  Fetch fetch;
  uint32_t image_stride[kSlots] = {};
  int64_t dst_stride[2] = {};
  cuvet_type dst_type = CUVET_BOOL;
  // For elements narrower than a word, which leave no time for arithmetic on indices: whether
  // slot 2 is read by the word, and whether a thread's workers are constant distances apart.
  bool is_packed = false;
  bool is_dense = false;
  uint32_t results = 1;  // Of a whole tile.
  Divisor kept_extent;   // Of slot 0.
  // A worker's number counts neighbouring results, then lanes of slots 2 and 3, then more results.
  // In RowReduce there are no neighbours, a thread is one worker, and lanes come in powers of two.
  Divisor neighbours;
  Divisor lanes[2];
  // The reduced tiles are shared out among parts, each of which writes its own results.
  uint32_t parts = 1;
  int64_t part_stride = 0;
  WideDivisor kept_tiles;
  uint64_t reduced_tiles = 1;
  uint64_t tiles_per_part = 1;
  Axes kept;
  Axes reduced;
};

struct SegmentArguments {
  struct Vector {
    uint64_t address = 0;
    int64_t stride = 0;
    uint64_t count = 0;
    cuvet_type type = CUVET_BOOL;

    CUVET_DEVICE uint64_t At(uint64_t index) const { return address + index * stride; }
  };

  uint64_t first_block = 0;
  Vector src;
  Vector offsets;
  Vector dst;
  uint32_t per_block = 1;     // Segments.
  bool are_short = false;     // Whether most have so few bytes that AddShortRow is quicker.
  uint32_t lane_bits = 0;     // The logarithm of the number of threads for each segment.
  uint32_t window = 0;        // The most elements that a block fetches at once.
  uint32_t window_bytes = 0;  // Their room in the image.
  // A large source is also cut into stretches of equal length. A first launch reduces those that
  // lie within one segment, as if they were the segments, and claims each by setting a byte.
  bool makes_stretches = false;
  uint64_t stretch = 0;  // Its elements.
  uint64_t claims = 0;
  Vector stretches;  // Their results, in the second launch.
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_ARGUMENTS_H_
