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
inline constexpr int kSlots = 4;
inline constexpr int kMaxAxes = 20;

// In a reduction each thread stands for this many workers, which gives it independent loads.
inline constexpr uint32_t kWorkersPerThread = 4;
inline constexpr uint32_t kWorkers = kThreads * kWorkersPerThread;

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

// One dimension, cut into tiles.
struct Axis {
  uint64_t tiles = 1;
  int64_t src_step = 0;  // From one tile to the next.
  int64_t dst_step = 0;
  uint32_t extent = 1;
  uint32_t last_extent = 1;
};

// The first axes are slots, and the rest have tiles one element thick.
struct Axes {
  Axis axis[kMaxAxes];
};

// How a tile is fetched: as runs of nearly contiguous bytes, which up to two slots repeat.
struct Fetch {
  struct Repeat {
    int slot = 0;
    uint32_t image_stride = 0;
    int64_t src_stride = 0;
  };

  uint32_t element_bytes = 0;
  uint32_t stride_in_run[kSlots] = {};  // Zero for a slot that repeats the run.
  int repeats = 0;
  Repeat repeat[2];
  Divisor chunks;  // The most that a run can touch.
  Divisor runs;    // The extent of the first repeat.
};

// Slots are in the order of the destination's strides.
struct CopyArguments {
  // How a chunk of the destination is collected from the image, if it is written whole.
  enum class Gather : uint8_t { kNone, kContiguous, kOneSlot, kTwoSlots };

  uint64_t first_block = 0;
  uint64_t src = 0;
  uint64_t dst = 0;
  Fetch fetch;
  // Both are those of a walk that ascends in the destination.
  int32_t image_stride[kSlots] = {};
  int64_t dst_stride[kSlots] = {};
  bool is_reversed[kSlots] = {};  // Whether that walk starts at the slot's end.
  Divisor extent[kSlots];
  int slots = 0;
  Gather gather = Gather::kNone;
  bool has_ragged_rows = false;  // Whether a row of the destination may start or end in a chunk.
  Divisor row_chunks;
  Axes axes;
};

// Slots 0 and 1 are kept, and slots 2 and 3 reduced.
struct ReduceArguments {
  uint64_t first_block = 0;
  uint64_t src = 0;
  uint64_t dst = 0;
  Fetch fetch;
  uint32_t image_stride[kSlots] = {};
  int64_t dst_stride[2] = {};
  cuvet_type dst_type = CUVET_BOOL;
  // Whether one worker makes each result, from one tile, with no need to combine.
  bool is_short = false;
  // Whether slot 2 is contiguous and narrower than a word, and so read by the word.
  bool is_packed = false;
  uint32_t results = 1;  // Of a whole tile.
  Divisor kept_extent;   // Of slot 0.
  // A worker's number counts neighbouring results, then lanes of slots 2 and 3, then more results.
  Divisor neighbours;
  Divisor lanes[2];
  // The reduced tiles are shared out among parts, each of which writes its own results.
  uint32_t parts = 1;
  int64_t part_stride = 0;
  uint64_t kept_tiles = 1;
  uint64_t reduced_tiles = 1;
  uint64_t tiles_per_part = 1;
  Axes kept;
  Axes reduced;
};

// So that no segment keeps its threads for long, whole stretches of this length are reduced first.
inline constexpr uint64_t kStretch = 4096;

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
  Vector stretches;    // Their results. Empty for a small source.
  uint32_t lane_bits = 0;  // The logarithm of the number of threads for each segment.
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_ARGUMENTS_H_
