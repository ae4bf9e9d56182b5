// The kernel that reduces over axes.
#ifndef CUVET_CORE_KERNELS_DEVICE_REDUCE_H_
#define CUVET_CORE_KERNELS_DEVICE_REDUCE_H_

#include "core/kernels/device/arithmetic.h"
#include "core/kernels/device/tile.h"

#define CUVET_FOR_EACH_WORKER(w) \
  CUVET_UNROLL                   \
  for (uint32_t w = 0; w < kWorkersPerThread; ++w)

namespace cuvet::kernels {

// A worker with nothing to do reads the start of the image, and its result is dropped: that is
// cheaper than a test at each element.
template <typename R, typename Block>
class TileReduce {
 public:
  CUVET_DEVICE TileReduce(Block& block, const ReduceArguments& args)
      : block_(block), args_(args), tile_{args.src, args.dst, {}} {}

  CUVET_DEVICE void Run() {
    uint64_t part = 0;
    uint64_t index = args_.first_block + block_.index();
    if (args_.parts > 1) {
      part = index;
      index = SplitWide(part, args_.kept_tiles);
      tile_.dst += part * args_.part_stride;
    }
    Locate<0, 2>(args_.kept, index, tile_);
    if (args_.is_short) {
      tile_.extent[2] = args_.reduced.axis[0].extent;
      tile_.extent[3] = 1;
      FetchTile(block_, args_.fetch, tile_);
      block_.Each([&](uint32_t thread) { ReduceShort(thread); });
    } else {
      ReduceLong(part * args_.tiles_per_part);
    }
  }

 private:
  using In = typename R::In;
  using Local = typename R::Local;
  using Total = typename R::Total;

  template <typename T>
  using PerWorker = T[kWorkersPerThread];

  struct Workers {
    PerWorker<Total> total;
    PerWorker<uint32_t> image;  // From the origin to its first element.
    PerWorker<uint32_t> lanes;  // Its lane in slot 2, and above that its lane in slot 3.
  };
  static constexpr uint32_t kLaneBits = 16;

  CUVET_DEVICE bool IsPacked() const { return R::kIsNarrow && args_.is_packed; }
  CUVET_DEVICE In ElementAt(uint32_t image) const { return block_.template Image<In>(image); }
  CUVET_DEVICE uint32_t AlignedWordAt(uint32_t image) const {
    return block_.template Image<uint32_t>(image);
  }
  CUVET_DEVICE uint32_t WordAt(uint32_t image, uint32_t words_on) const {
    const uint32_t aligned = (image & ~3u) + words_on;
    return FunnelShift(AlignedWordAt(aligned), AlignedWordAt(aligned + 4), 8 * image);
  }

  // Finds a result's place in the image and in the destination. False if it is beyond the tile.
  CUVET_DEVICE bool Find(uint32_t result, uint32_t& image, uint64_t& dst) const {
    const uint32_t inner = args_.kept_extent.Split(result);
    const bool is_inside = inner < tile_.extent[0] && result < tile_.extent[1];
    image = is_inside ? inner * args_.image_stride[0] + result * args_.image_stride[1] : 0;
    dst = tile_.dst + inner * args_.dst_stride[0] + result * args_.dst_stride[1];
    return is_inside;
  }

  CUVET_DEVICE void ReduceShort(uint32_t thread) const {
    const uint32_t origin = OriginOf(tile_);
    const uint32_t count = (tile_.extent[1] - 1) * args_.kept_extent.value + tile_.extent[0];
    CUVET_KEEP_ROLLED
    for (uint32_t first = thread; first < count; first += kWorkers) {
      PerWorker<uint32_t> image;
      PerWorker<uint64_t> dst;
      PerWorker<bool> is_inside;
      if (tile_.extent[1] == 1) {
        CUVET_FOR_EACH_WORKER(w) {
          const uint32_t result = first + w * kThreads;
          is_inside[w] = result < count;
          image[w] = origin + Least(result, count - 1) * args_.image_stride[0];
          dst[w] = w == 0 ? tile_.dst + first * args_.dst_stride[0]
                          : dst[w - 1] + kThreads * args_.dst_stride[0];
        }
      } else {
        CUVET_FOR_EACH_WORKER(w) {
          is_inside[w] = Find(first + w * kThreads, image[w], dst[w]);
          image[w] += origin;
        }
      }
      PerWorker<Local> local;
      CUVET_FOR_EACH_WORKER(w) local[w] = R::template Empty<Local>();
      if (IsPacked()) {
        AddShortRow(local, image);
      } else {
        AddElements(local, image, tile_.extent[2], args_.image_stride[2]);
      }
      CUVET_FOR_EACH_WORKER(w) {
        if (is_inside[w]) block_.Store(dst[w], Convert<typename R::Result>(local[w]));
      }
    }
  }

  CUVET_DEVICE void AddElements(PerWorker<Local>& local, const PerWorker<uint32_t>& image,
                                uint32_t count, uint32_t stride) const {
    uint32_t on = 0;
    CUVET_KEEP_ROLLED
    for (uint32_t pairs = count / 2; pairs != 0; --pairs, on += 2 * stride) {
      CUVET_FOR_EACH_WORKER(w) {
        R::AddTwo(local[w], ElementAt(image[w] + on), ElementAt(image[w] + on + stride));
      }
    }
    if (count % 2 == 0) return;
    CUVET_FOR_EACH_WORKER(w) R::Add(local[w], ElementAt(image[w] + on));
  }

  CUVET_DEVICE void AddShortRow(PerWorker<Local>& local, const PerWorker<uint32_t>& image) const {
    if constexpr (R::kIsNarrow) {
      const uint32_t bytes = tile_.extent[2] * sizeof(In);
      PerWorker<uint32_t> low;
      CUVET_FOR_EACH_WORKER(w) low[w] = AlignedWordAt(image[w] & ~3u);
      CUVET_KEEP_ROLLED
      for (uint32_t on = 0; on < bytes; on += 4) {
        CUVET_FOR_EACH_WORKER(w) {
          const uint32_t high = AlignedWordAt((image[w] & ~3u) + on + 4);
          R::AddWord(local[w], R::KeepFirst(FunnelShift(low[w], high, 8 * image[w]), bytes - on));
          low[w] = high;
        }
      }
    }
  }

  CUVET_DEVICE void ReduceLong(uint64_t first_tile) {
    typename Block::template Private<Workers> workers;
    block_.Each([&](uint32_t thread) { Assign(thread, workers[thread]); });
    const uint64_t src = tile_.src;
    const uint64_t end = Least(first_tile + args_.tiles_per_part, args_.reduced_tiles);
    CUVET_KEEP_ROLLED
    for (uint64_t index = first_tile; index < end; ++index) {
      tile_.src = src;
      Locate<2, 2>(args_.reduced, index, tile_);
      FetchTile(block_, args_.fetch, tile_);
      block_.Each([&](uint32_t thread) { AddTile(workers[thread]); });
      block_.Sync();
    }

    // An odd length spreads the lanes over the banks.
    const uint32_t row_length = args_.results | 1;
    block_.Each([&](uint32_t thread) {
      CUVET_FOR_EACH_WORKER(w) {
        const auto [result, lane, outer_lane] = RoleOf(thread + w * kThreads);
        const uint32_t row = lane + outer_lane * args_.lanes[0].value;
        if (result < args_.results) {
          block_.SetImage((row * row_length + result) * sizeof(Total), workers[thread].total[w]);
        }
      }
    });
    CombineRows<R>(block_, args_.lanes[0].value * args_.lanes[1].value, row_length);
    block_.Each([&](uint32_t thread) {
      CUVET_KEEP_ROLLED
      for (uint32_t result = thread; result < args_.results; result += kThreads) {
        uint32_t image;
        uint64_t dst;
        if (!Find(result, image, dst)) continue;
        R::Store(block_, dst, args_.dst_type, block_.template Image<Total>(result * sizeof(Total)));
      }
    });
  }

  struct Role {
    uint32_t result;
    uint32_t lane;
    uint32_t outer_lane;
  };

  CUVET_DEVICE Role RoleOf(uint32_t worker) const {
    const uint32_t neighbour = args_.neighbours.Split(worker);
    const uint32_t lane = args_.lanes[0].Split(worker);
    const uint32_t outer_lane = args_.lanes[1].Split(worker);
    return {neighbour + worker * args_.neighbours.value, lane, outer_lane};
  }

  CUVET_DEVICE uint32_t UnitStride() const { return IsPacked() ? 4 : args_.image_stride[2]; }

  CUVET_DEVICE void Assign(uint32_t thread, Workers& workers) const {
    CUVET_FOR_EACH_WORKER(w) {
      const auto [result, lane, outer_lane] = RoleOf(thread + w * kThreads);
      uint64_t dst;
      Find(result, workers.image[w], dst);
      workers.image[w] += lane * UnitStride() + outer_lane * args_.image_stride[3];
      workers.lanes[w] = lane | outer_lane << kLaneBits;
      workers.total[w] = R::template Empty<Total>();
    }
  }

  CUVET_DEVICE void AddTile(Workers& workers) const {
    const uint32_t origin = OriginOf(tile_);
    CUVET_KEEP_ROLLED
    for (uint32_t row = 0; row < tile_.extent[3]; row += args_.lanes[1].value) {
      const uint32_t lanes_end = (tile_.extent[3] - row) << kLaneBits;
      PerWorker<uint32_t> image;
      PerWorker<Local> local;
      CUVET_FOR_EACH_WORKER(w) {
        const bool has_row = workers.lanes[w] < lanes_end;
        image[w] = has_row ? origin + workers.image[w] + row * args_.image_stride[3] : 0;
        local[w] = R::template Empty<Local>();
      }
      AddRow(local, image, workers.lanes);
      CUVET_FOR_EACH_WORKER(w) {
        if (workers.lanes[w] < lanes_end) R::Add(workers.total[w], local[w]);
      }
    }
  }

  // The lanes take the row's elements or words in turn: whole rounds, then what is left.
  CUVET_DEVICE void AddRow(PerWorker<Local>& local, const PerWorker<uint32_t>& image,
                           const PerWorker<uint32_t>& lanes) const {
    const uint32_t bytes = tile_.extent[2] * sizeof(In);
    uint32_t rounds = IsPacked() ? bytes / 4 : tile_.extent[2];
    const uint32_t left = args_.lanes[0].Split(rounds);
    const uint32_t stride = args_.lanes[0].value * UnitStride();
    const uint32_t end = rounds * stride;
    const auto lane_of = [&](uint32_t w) { return lanes[w] & ((1 << kLaneBits) - 1); };
    if constexpr (R::kIsNarrow) {
      if (IsPacked()) {
        CUVET_KEEP_ROLLED
        for (uint32_t on = 0; on < end; on += stride) {
          CUVET_FOR_EACH_WORKER(w) R::AddWord(local[w], WordAt(image[w], on));
        }
        CUVET_FOR_EACH_WORKER(w) {
          const uint32_t start = end + 4 * lane_of(w);
          if (start < bytes) R::AddWord(local[w], R::KeepFirst(WordAt(image[w], end), bytes - start));
        }
        return;
      }
    }
    AddElements(local, image, rounds, stride);
    CUVET_FOR_EACH_WORKER(w) {
      if (lane_of(w) < left) R::Add(local[w], ElementAt(image[w] + end));
    }
  }

  Block& block_;
  const ReduceArguments& args_;
  Tile tile_;
};

}  // namespace cuvet::kernels

#undef CUVET_FOR_EACH_WORKER

#endif  // CUVET_CORE_KERNELS_DEVICE_REDUCE_H_
