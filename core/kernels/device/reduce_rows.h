// The kernel for a contiguous slot 2, which it reads by the chunk.
#ifndef CUVET_CORE_KERNELS_DEVICE_REDUCE_ROWS_H_
#define CUVET_CORE_KERNELS_DEVICE_REDUCE_ROWS_H_

#include "core/kernels/device/reduce_tile.h"
#include "core/kernels/device/row.h"

namespace cuvet::kernels {

// A group of threads takes one result at a time. The planner gives a tile more results than there
// are groups only if it is the block's one tile, and a group is no larger than a warp.
template <typename R, typename Block>
class RowSteps {
 public:
  CUVET_DEVICE RowSteps(Block& block, const ReduceArguments& args) : block_(block), args_(args) {}

  CUVET_DEVICE void Begin(const Tile& tile) {
    block_.Each([&](uint32_t thread) {
      Role& role = roles_[thread];
      role.result = thread;
      role.lane = args_.lanes[0].Split(role.result);
      role.first_row = args_.lanes[1].Split(role.result);
      BeginResult(tile, thread);
    });
  }

  CUVET_DEVICE void Add(const Tile& tile) {
    const uint32_t groups = args_.lanes[1].Quotient(args_.lanes[0].Quotient(kThreads));
    CUVET_KEEP_ROLLED
    for (uint32_t begun = groups;; begun += groups) {
      block_.Each([&](uint32_t thread) { AddRows(tile, thread); });
      if (begun >= args_.results) return;
      CombineInWarps();
      block_.Each([&](uint32_t thread) {
        StoreIfFirst(thread);
        roles_[thread].result += groups;
        BeginResult(tile, thread);
      });
    }
  }

  CUVET_DEVICE void Finish(const Tile& tile) {
    CombineInWarps();
    if (GroupSize() <= kWarpThreads)
      return block_.Each([&](uint32_t thread) { StoreIfFirst(thread); });
    block_.Sync();
    block_.Each([&](uint32_t thread) {
      const uint32_t result = roles_[thread].result;
      if (thread % kWarpThreads != 0 || result >= args_.results) return;
      const uint32_t row = (thread & (GroupSize() - 1)) / kWarpThreads;
      block_.SetImage((row * TotalsPerRow(args_.results) + result) * sizeof(Total),
                      totals_[thread]);
    });
    StoreCombined<R>(block_, args_, tile, GroupSize() / kWarpThreads);
  }

 private:
  using Local = typename R::Local;
  using Total = typename R::Total;

  struct Role {
    uint32_t lane;
    uint32_t first_row;
    uint32_t result;
    bool is_inside;
    uint32_t image;
    uint64_t dst;
  };

  CUVET_DEVICE uint32_t GroupSize() const { return args_.lanes[0].value * args_.lanes[1].value; }

  CUVET_DEVICE void BeginResult(const Tile& tile, uint32_t thread) {
    Role& role = roles_[thread];
    role.is_inside = FindResult(args_, tile, role.result, role.image, role.dst);
    totals_[thread] = R::template Empty<Total>();
  }

  CUVET_DEVICE void AddRows(const Tile& tile, uint32_t thread) {
    const Role& role = roles_[thread];
    if (!role.is_inside) return;
    Local local = R::template Empty<Local>();
    CUVET_KEEP_ROLLED
    for (uint32_t row = role.first_row; row < tile.extent[3]; row += args_.lanes[1].value) {
      const uint32_t begin = tile.origin() + role.image + row * args_.image_stride[3];
      AddRow<R>(block_, local, begin, begin + tile.extent[2] * sizeof(typename R::In), role.lane,
                args_.lanes[0].value);
    }
    R::Add(totals_[thread], local);
  }

  CUVET_DEVICE void CombineInWarps() {
    CombineLanes<R>(block_, totals_, Least(GroupSize(), kWarpThreads));
  }

  CUVET_DEVICE void StoreIfFirst(uint32_t thread) {
    const Role& role = roles_[thread];
    if (role.is_inside && (role.lane | role.first_row) == 0) {
      R::Store(block_, role.dst, args_.dst_type, totals_[thread]);
    }
  }

  Block& block_;
  const ReduceArguments& args_;
  typename Block::template Private<Total> totals_;
  typename Block::template Private<Role> roles_;
};

template <typename R, typename Block>
using RowReduce = TileLoop<RowSteps<R, Block>, Block>;

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_REDUCE_ROWS_H_
