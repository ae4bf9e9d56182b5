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

// A kernel whose block has one tile of results, and fetches in turn some or all of the tiles that
// they need. `Steps` adds each of those. It begins and finishes with the tile at the start of the
// reduced axes, which says where the results go.
template <typename Steps, typename Block>
class TileLoop {
 public:
  CUVET_DEVICE TileLoop(Block& block, const ReduceArguments& args) : block_(block), args_(args) {}

  CUVET_DEVICE void Run() {
    Tile first(args_.fetch, args_.dst);
    uint64_t kept_index = args_.first_block + block_.index();
    uint64_t part = 0;
    if (args_.parts > 1) {
      part = kept_index;
      kept_index = args_.kept_tiles.Split(part);
      first.dst += part * args_.part_stride;
    }
    first.Move(args_.kept, kept_index);

    Steps steps(block_, args_);
    steps.Begin(first);
    uint64_t index = part * args_.tiles_per_part;
    const uint64_t end = Least(index + args_.tiles_per_part, args_.reduced_tiles);
    CUVET_KEEP_ROLLED
    while (true) {
      Tile tile = first;
      tile.Move(args_.reduced, index);
      TileFetch<Block>(block_, args_.fetch, tile).Run();
      steps.Add(tile);
      if (++index == end) break;
      block_.Sync();
    }
    steps.Finish(first);
  }

 private:
  Block& block_;
  const ReduceArguments& args_;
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
