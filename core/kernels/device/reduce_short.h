// The kernel for many results of few elements each: one worker makes each, from one slot of one
// tile.
#ifndef CUVET_CORE_KERNELS_DEVICE_REDUCE_SHORT_H_
#define CUVET_CORE_KERNELS_DEVICE_REDUCE_SHORT_H_

#include "core/kernels/device/reduce_tile.h"

namespace cuvet::kernels {

template <typename R, typename Block>
class ShortReduce {
 public:
  CUVET_DEVICE ShortReduce(Block& block, const ReduceArguments& args)
      : block_(block), args_(args) {}

  CUVET_DEVICE void Run() {
    Tile tile(args_.fetch, args_.dst);
    tile.Move(args_.kept, args_.first_block + block_.index());
    TileFetch<Block>(block_, args_.fetch, tile).Run();
    const uint32_t count = (tile.extent[1] - 1) * args_.kept_extent.value + tile.extent[0];
    block_.Each([&](uint32_t thread) {
      if constexpr (R::kIsNarrow) {
        if (args_.is_dense) {
          CUVET_KEEP_ROLLED
          for (uint32_t outer = 0; outer < tile.extent[1]; ++outer)
            ReduceDense(tile, outer, thread);
          return;
        }
      }
      CUVET_KEEP_ROLLED
      for (uint32_t round = 0; round < count; round += kThreads * R::kWorkersPerThread)
        Reduce(tile, count, round + thread);
    });
  }

 private:
  using In = typename R::In;
  using Local = typename R::Local;
  using Result = typename R::Result;

  // Here the workers are constant distances apart. Those with no result read on past the tile.
  CUVET_DEVICE void ReduceDense(const Tile& tile, uint32_t outer, uint32_t thread) const {
    const uint32_t count = tile.extent[0];
    const uint32_t first_image = tile.origin() + outer * args_.image_stride[1];
    const uint64_t first_dst = tile.dst + outer * args_.dst_stride[1];
    CUVET_KEEP_ROLLED
    for (uint32_t round = 0; round < count; round += kThreads * R::kWorkersPerThread) {
      const uint32_t first = round + thread;
      PerWorker<R, Local> local;
      CUVET_FOR_EACH_WORKER(w) local[w] = R::template Empty<Local>();
      AddNeighbours<R, kThreads>(block_, local, first_image + first * sizeof(In), tile.extent[2],
                                 args_.image_stride[2]);
      const uint64_t dst = first_dst + first * sizeof(Result);
      CUVET_FOR_EACH_WORKER(w) {
        if (first + w * kThreads < count) {
          block_.Store(dst + w * kThreads * sizeof(Result), Convert<Result>(local[w]));
        }
      }
    }
  }

  CUVET_DEVICE void Reduce(const Tile& tile, uint32_t count, uint32_t first) const {
    PerWorker<R, uint32_t> image;
    PerWorker<R, uint64_t> dst;
    PerWorker<R, bool> is_inside;
    if (tile.extent[1] == 1) {
      CUVET_FOR_EACH_WORKER(w) {
        const uint32_t result = first + w * kThreads;
        is_inside[w] = result < count;
        image[w] = tile.origin() + Least(result, count - 1) * args_.image_stride[0];
        dst[w] = w == 0 ? tile.dst + first * args_.dst_stride[0]
                        : dst[w - 1] + kThreads * args_.dst_stride[0];
      }
    } else {
      CUVET_FOR_EACH_WORKER(w) {
        is_inside[w] = FindResult(args_, tile, first + w * kThreads, image[w], dst[w]);
        image[w] += tile.origin();
      }
    }
    PerWorker<R, Local> local;
    CUVET_FOR_EACH_WORKER(w) local[w] = R::template Empty<Local>();
    if (R::kIsNarrow && args_.is_packed) {
      AddWords(local, image, tile.extent[2] * sizeof(In));
    } else {
      AddElements<R>(block_, local, image, tile.extent[2], args_.image_stride[2]);
    }
    CUVET_FOR_EACH_WORKER(w) {
      if (is_inside[w]) block_.Store(dst[w], Convert<Result>(local[w]));
    }
  }

  CUVET_DEVICE void AddWords(PerWorker<R, Local>& local, const PerWorker<R, uint32_t>& image,
                             uint32_t bytes) const {
    if constexpr (R::kIsNarrow) {
      PerWorker<R, uint32_t> low;
      CUVET_FOR_EACH_WORKER(w) low[w] = block_.template Image<uint32_t>(image[w] & ~3u);
      CUVET_KEEP_ROLLED
      for (uint32_t on = 0; on < bytes; on += 4) {
        const uint32_t mask = FirstBits(static_cast<int32_t>(8 * (bytes - on)));
        CUVET_FOR_EACH_WORKER(w) {
          const uint32_t high = block_.template Image<uint32_t>((image[w] & ~3u) + on + 4);
          R::AddWords(local[w], {R::Masked(FunnelShift(low[w], high, 8 * image[w]), mask, 0)});
          low[w] = high;
        }
      }
    }
  }

  Block& block_;
  const ReduceArguments& args_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_REDUCE_SHORT_H_
