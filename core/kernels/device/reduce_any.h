// The kernel that reduces any layout, an element at a time.
#ifndef CUVET_CORE_KERNELS_DEVICE_REDUCE_ANY_H_
#define CUVET_CORE_KERNELS_DEVICE_REDUCE_ANY_H_

#include "core/kernels/device/reduce_tile.h"

namespace cuvet::kernels {

template <typename R, typename Block>
class AnySteps {
 public:
  CUVET_DEVICE AnySteps(Block& block, const ReduceArguments& args) : block_(block), args_(args) {}

  CUVET_DEVICE void Begin(const Tile& tile) {
    block_.Each([&](uint32_t thread) {
      Workers& workers = workers_[thread];
      CUVET_FOR_EACH_WORKER(w) {
        const auto [result, lane, outer_lane] = RoleOf(WorkerOf(thread, w));
        uint64_t dst;
        FindResult(args_, tile, result, workers.image[w], dst);
        workers.image[w] += lane * args_.image_stride[2] + outer_lane * args_.image_stride[3];
        workers.role[w] = (outer_lane << kRoleBits | lane) << kRoleBits | result;
        workers.total[w] = R::template Empty<Total>();
      }
    });
  }

  CUVET_DEVICE void Add(const Tile& tile) {
    CUVET_KEEP_ROLLED
    for (uint32_t row = 0; row < tile.extent[3]; row += args_.lanes[1].value) {
      block_.Each([&](uint32_t thread) { AddRows(tile, row, workers_[thread]); });
    }
  }

  CUVET_DEVICE void Finish(const Tile& tile) {
    block_.Sync();
    block_.Each([&](uint32_t thread) {
      CUVET_FOR_EACH_WORKER(w) {
        const auto [result, lane, outer_lane] = Unpack(workers_[thread].role[w]);
        const uint32_t row = lane + outer_lane * args_.lanes[0].value;
        if (result < args_.results) {
          block_.SetImage((row * TotalsPerRow(args_.results) + result) * sizeof(Total),
                          workers_[thread].total[w]);
        }
      }
    });
    StoreCombined<R>(block_, args_, tile, args_.lanes[0].value * args_.lanes[1].value);
  }

 private:
  using Local = typename R::Local;
  using Total = typename R::Total;

  struct Role {
    uint32_t result;
    uint32_t lane;        // In slot 2.
    uint32_t outer_lane;  // In slot 3.
  };
  static constexpr uint32_t kRoleBits = 10;
  static_assert(kMostWorkers <= 1 << kRoleBits);

  struct Workers {
    PerWorker<R, Total> total;
    PerWorker<R, uint32_t> image;  // From the origin to its first element.
    PerWorker<R, uint32_t> role;   // Packed, as registers are scarce.
  };

  // A warp's workers follow each other.
  static CUVET_DEVICE uint32_t WorkerOf(uint32_t thread, uint32_t w) {
    return (thread / kWarpThreads * R::kWorkersPerThread + w) * kWarpThreads +
           thread % kWarpThreads;
  }

  CUVET_DEVICE Role RoleOf(uint32_t worker) const {
    const uint32_t neighbour = args_.neighbours.Split(worker);
    const uint32_t lane = args_.lanes[0].Split(worker);
    const uint32_t outer_lane = args_.lanes[1].Split(worker);
    return {neighbour + worker * args_.neighbours.value, lane, outer_lane};
  }

  static CUVET_DEVICE Role Unpack(uint32_t role) {
    constexpr uint32_t kMask = (1 << kRoleBits) - 1;
    return {role & kMask, role >> kRoleBits & kMask, role >> 2 * kRoleBits};
  }

  // The lanes take a row's elements in turn: whole rounds, then what is left.
  CUVET_DEVICE void AddRows(const Tile& tile, uint32_t first_row, Workers& workers) const {
    const auto has_row = [&](uint32_t w) {
      return Unpack(workers.role[w]).outer_lane < tile.extent[3] - first_row;
    };
    PerWorker<R, uint32_t> image;
    PerWorker<R, Local> local;
    CUVET_FOR_EACH_WORKER(w) {
      image[w] =
          has_row(w) ? tile.origin() + first_row * args_.image_stride[3] + workers.image[w] : 0;
      local[w] = R::template Empty<Local>();
    }
    uint32_t rounds = tile.extent[2];
    const uint32_t left = args_.lanes[0].Split(rounds);
    const uint32_t stride = args_.lanes[0].value * args_.image_stride[2];
    if (R::kIsNarrow && args_.is_dense) {
      AddNeighbours<R, kWarpThreads>(block_, local, image[0], rounds, stride);
    } else {
      AddElements<R>(block_, local, image, rounds, stride);
    }
    if (left != 0) {
      CUVET_FOR_EACH_WORKER(w) {
        if (Unpack(workers.role[w]).lane >= left) continue;
        R::Add(local[w], block_.template Image<typename R::In>(image[w] + rounds * stride));
      }
    }
    CUVET_FOR_EACH_WORKER(w) {
      if (has_row(w)) R::Add(workers.total[w], local[w]);
    }
  }

  Block& block_;
  const ReduceArguments& args_;
  typename Block::template Private<Workers> workers_;
};

template <typename R, typename Block>
using AnyReduce = TileLoop<AnySteps<R, Block>, Block>;

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_REDUCE_ANY_H_
