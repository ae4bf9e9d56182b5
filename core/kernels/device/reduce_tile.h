// What the kernels that reduce over axes have in common.
#ifndef CUVET_CORE_KERNELS_DEVICE_REDUCE_TILE_H_
#define CUVET_CORE_KERNELS_DEVICE_REDUCE_TILE_H_

#include "core/kernels/device/arithmetic.h"
#include "core/kernels/device/tile.h"

#define CUVET_FOR_EACH_WORKER(w) \
  CUVET_UNROLL                   \
  for (uint32_t w = 0; w < R::kWorkersPerThread; ++w)

namespace cuvet::kernels {

// A worker with nothing to do reads the start of the image, and its result is dropped: that is
// cheaper than a test at each element.
template <typename R, typename T>
using PerWorker = T[R::kWorkersPerThread];

// A block's share of a reduction: one tile of results, and some or all of the tiles that they need.
class Share {
 public:
  CUVET_DEVICE Share(const ReduceArguments& args, uint32_t block)
      : args_(args), first_(args.fetch, args.dst) {
    uint64_t index = args.first_block + block;
    if (args.parts > 1) {
      part_ = index;
      index = args.kept_tiles.Split(part_);
      first_.dst += part_ * args.part_stride;
    }
    first_.Move(args.kept, index);
  }

  // The tile at the start of the reduced axes.
  CUVET_DEVICE const Tile& first() const { return first_; }

  template <typename Block, typename Work>
  CUVET_DEVICE void FetchEach(Block& block, Work work) const {
    uint64_t index = part_ * args_.tiles_per_part;
    const uint64_t end = Least(index + args_.tiles_per_part, args_.reduced_tiles);
    CUVET_KEEP_ROLLED
    while (true) {
      Tile tile = first_;
      tile.Move(args_.reduced, index);
      TileFetch<Block>(block, args_.fetch, tile).Run();
      work(tile);
      if (++index == end) return;
      block.Sync();
    }
  }

 private:
  const ReduceArguments& args_;
  Tile first_;
  uint64_t part_ = 0;
};

// Finds a result's place in the image and in the destination. False if it is beyond the tile.
CUVET_DEVICE bool FindResult(const ReduceArguments& args, const Tile& tile, uint32_t result,
                             uint32_t& image, uint64_t& dst) {
  const uint32_t inner = args.kept_extent.Split(result);
  const bool is_inside = inner < tile.extent[0] && result < tile.extent[1];
  image = is_inside ? inner * args.image_stride[0] + result * args.image_stride[1] : 0;
  dst = tile.dst + inner * args.dst_stride[0] + result * args.dst_stride[1];
  return is_inside;
}

template <typename R, typename Block>
CUVET_DEVICE void AddElements(Block& block, PerWorker<R, typename R::Local>& local,
                              const PerWorker<R, uint32_t>& image, uint32_t count,
                              uint32_t stride) {
  const auto at = [&](uint32_t offset) { return block.template Image<typename R::In>(offset); };
  uint32_t on = 0;
  CUVET_KEEP_ROLLED
  for (uint32_t pairs = count / 2; pairs != 0; --pairs, on += 2 * stride) {
    CUVET_FOR_EACH_WORKER(w) R::AddTwo(local[w], at(image[w] + on), at(image[w] + (on + stride)));
  }
  if (count % 2 == 0) return;
  CUVET_FOR_EACH_WORKER(w) R::Add(local[w], at(image[w] + on));
}

// The same for workers that are kApart elements apart, which the loads can add by themselves.
template <typename R, uint32_t kApart, typename Block>
CUVET_DEVICE void AddNeighbours(Block& block, PerWorker<R, typename R::Local>& local,
                                uint32_t image, uint32_t count, uint32_t stride) {
  using In = typename R::In;
  const auto at = [&](uint32_t row, uint32_t w) {
    return block.template Image<In>(image + row * stride + w * kApart * sizeof(In));
  };
  CUVET_KEEP_ROLLED
  for (; count >= 4; count -= 4, image += 4 * stride) {
    CUVET_FOR_EACH_WORKER(w) {
      R::AddTwo(local[w], at(0, w), at(1, w));
      R::AddTwo(local[w], at(2, w), at(3, w));
    }
  }
  CUVET_KEEP_ROLLED
  for (; count != 0; --count, image += stride) {
    CUVET_FOR_EACH_WORKER(w) R::Add(local[w], at(0, w));
  }
}

// Combines rows of totals in the image, one for each result of the tile, and stores them.
template <typename R, typename Block>
CUVET_DEVICE void StoreCombined(Block& block, const ReduceArguments& args, const Tile& tile,
                                uint32_t rows) {
  using Total = typename R::Total;
  CombineRows<R>(block, rows, TotalsPerRow(args.results));
  block.Each([&](uint32_t thread) {
    CUVET_KEEP_ROLLED
    for (uint32_t result = thread; result < args.results; result += kThreads) {
      uint32_t image;
      uint64_t dst;
      if (!FindResult(args, tile, result, image, dst)) continue;
      R::Store(block, dst, args.dst_type, block.template Image<Total>(result * sizeof(Total)));
    }
  });
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_REDUCE_TILE_H_
