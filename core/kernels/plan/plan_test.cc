// Plans problems too large for any memory at hand, and runs some of their blocks on memory that
// exists only as a formula. //tests/kernels runs whole problems of ordinary sizes.

#include "core/kernels/plan/plan.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/kernels/device/copy.h"
#include "core/kernels/device/reduce_any.h"
#include "core/kernels/device/reduce_rows.h"
#include "core/kernels/device/reduce_short.h"
#include "core/kernels/plan/reduce_pass.h"
#include "tests/fake_cuda/host_block.h"
#include "tests/kernels/random_view.h"

namespace cuvet::kernels {
namespace {

using fake_cuda::HostBlock;
using kernel_tests::Dice;
using kernel_tests::Sizes;
using kernel_tests::View;

constexpr uint64_t kSrc = uint64_t{1} << 50;
constexpr uint64_t kDst = uint64_t{1} << 52;
constexpr uint64_t kScratch = uint64_t{1} << 54;

uint8_t Noise(uint64_t address) { return address * 0x9e3779b97f4a7c15 >> 56; }

class Formula : public fake_cuda::DeviceMemory {
 public:
  Formula(const View& src, std::function<uint8_t(uint64_t)> byte_at)
      : end_(kSrc + src.bytes), byte_at_(std::move(byte_at)) {}

  void Read(uint64_t address, void* to, size_t bytes) override {
    if (address < kSrc || address + bytes > end_)
      throw std::out_of_range("a read beyond the source");
    for (size_t i = 0; i < bytes; ++i) static_cast<uint8_t*>(to)[i] = byte_at_(address + i);
  }

  void Write(uint64_t address, const void* from, size_t bytes) override {
    writes.emplace_back(address, std::string(static_cast<const char*>(from), bytes));
  }

  std::vector<std::pair<uint64_t, std::string>> writes;

 private:
  uint64_t end_;
  std::function<uint8_t(uint64_t)> byte_at_;
};

Layout LayoutOf(const Sizes& shape, const View& dst, const View& src) {
  Layout layout = {kSrc + src.offset, kDst + dst.offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    layout.dims.push_back({shape[axis], src.strides[axis], dst.strides[axis]});
  }
  return layout;
}

// Where the element at `dst` comes from, or zero if there is none. Reduced indices are zero.
uint64_t SourceOf(uint64_t dst, const Layout& layout) {
  auto offset = static_cast<int64_t>(dst - layout.DstRange().begin);
  uint64_t src = layout.src;
  PerDimension<Dimension> dims = layout.dims;
  std::ranges::sort(dims, std::greater(), [](const Dimension& dim) { return std::abs(dim.dst); });
  for (const auto [size, src_stride, dst_stride] : dims) {
    if (dst_stride == 0 || size == 1) continue;
    const int64_t steps = offset / std::abs(dst_stride);
    if (steps < 0 || steps >= size) return 0;
    offset -= steps * std::abs(dst_stride);
    src += (dst_stride < 0 ? size - 1 - steps : steps) * src_stride;
  }
  return offset == 0 ? src : 0;
}

// The elements of the tiles along `axes`, whose slots are from `first` to `last`, counted once.
__int128 Covered(const Fetch& fetch, const Axes& axes, int first, int last, int64_t overlap = 0) {
  __int128 count = 1;
  std::vector<int64_t> extents(fetch.extent + first, fetch.extent + last + 1);
  for (const Axis& axis : std::span(axes.axis, axes.count)) {
    const auto tiles = static_cast<int64_t>(axis.tiles.value);
    if (axis.slot == kSlots) {
      count *= tiles;
    } else {
      int64_t& extent = extents.at(axis.slot - first);
      extent = (extent - (axis.slot == 0 ? overlap : 0)) * (tiles - 1) + axis.last_extent;
    }
  }
  for (const int64_t extent : extents) count *= extent;
  return count;
}

template <typename Kernel, typename Arguments>
void RunBlockAt(const Plan<Arguments>& plan, uint64_t index, Formula& memory) {
  ASSERT_LE(plan.image_bytes, 48 << 10);
  Arguments arguments = plan.arguments;
  arguments.first_block = index / INT32_MAX * INT32_MAX;
  HostBlock block(index % INT32_MAX, plan.image_bytes, memory);
  Kernel(block, arguments).Run();
}

void RunByteSum(const Plan<ReduceArguments>& plan, uint64_t index, Formula& memory) {
  using Sum = Reduction<CUVET_SUM, uint8_t>;
  if (plan.kernel.ends_with("short"))
    return RunBlockAt<ShortReduce<Sum, HostBlock>>(plan, index, memory);
  if (plan.kernel.ends_with("rows"))
    return RunBlockAt<RowReduce<Sum, HostBlock>>(plan, index, memory);
  RunBlockAt<AnyReduce<Sum, HostBlock>>(plan, index, memory);
}

uint64_t AsInteger(const std::string& bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), sizeof(value));
  return value;
}

TEST(Layout, SimplifyingKeepsEveryPairOfPlaces) {
  Dice dice(1);
  const auto pairs = [](const Layout& layout) {
    std::multiset<std::pair<uint64_t, uint64_t>> all;
    ForEachPlace(layout, 0,
                 [&](uint64_t dst, uint64_t src) { return all.emplace(dst, src), true; });
    return all;
  };
  for (int round = 0; round < 200; ++round) {
    const Sizes shape = dice.Shape(static_cast<int>(dice.Between(0, 8)), 100);
    const Layout layout =
        LayoutOf(shape, dice.ViewOf(shape, 1, 1, true), dice.ViewOf(shape, 1, 1, true));
    ASSERT_EQ(std::ssize(pairs(layout)), layout.count());
    ASSERT_EQ(pairs(Simplified(layout)), pairs(layout));
  }
  EXPECT_TRUE(Simplified({kSrc, kDst, {{4, -15, -15}, {1, 7, 9}, {5, 1, 1}, {3, 5, 5}}}).IsFlat());
}

TEST(Layout, PiecesNeverOverwriteWhatALaterOneReads) {
  Dice dice(2);
  for (int round = 0; round < 300; ++round) {
    const Sizes shape = dice.Shape(static_cast<int>(dice.Between(1, 3)), 60);
    const View src = dice.ViewOf(shape, 1, 1, true);
    Layout layout = LayoutOf(shape, dice.OneIn(2) ? src : dice.ViewOf(shape, 1, 1, false), src);
    layout.dst = layout.src + dice.Between(-20, 20);
    std::set<uint64_t> written;
    int64_t count = 0;
    ForEachPiece(Simplified(layout), 7, [&](const Layout& piece) {
      count += piece.count();
      EXPECT_TRUE(
          ForEachPlace(piece, 0, [&](uint64_t, uint64_t at) { return !written.contains(at); }));
      return ForEachPlace(piece, 0,
                          [&](uint64_t at, uint64_t) { return written.insert(at), true; });
    });
    ASSERT_EQ(count, layout.count());
  }
}

TEST(Plan, CopiesPastFourBillionElements) {
  Dice dice(3);
  for (int round = 0; round < 200; ++round) {
    const Sizes shape =
        dice.Shape(static_cast<int>(dice.Between(1, 8)), std::exp2(dice.Between(31, 40)));
    const View src = dice.ViewOf(shape, 1, 1, true);
    const Layout layout = LayoutOf(shape, dice.ViewOf(shape, 1, 1, false), src);
    const Plan<CopyArguments> plan = PlanCopy(Simplified(layout));
    const CopyArguments& args = plan.arguments;
    const int64_t granule = args.fetch.element_bytes;
    SCOPED_TRACE(round);
    const int64_t overlap =
        args.tiles_overlap ? args.fetch.extent[0] - args.step_chunks.value * kChunkBytes / granule
                           : 0;
    ASSERT_TRUE(Covered(args.fetch, args.axes, 0, 3, overlap) * granule == layout.count());
    if (granule != 1 || round % 4 != 0) continue;
    Formula memory(src, Noise);
    const auto last = static_cast<int64_t>(plan.blocks - 1);
    for (const int64_t index : {last, dice.Between(0, last - 1)}) {
      RunBlockAt<TileCopy<uint8_t, HostBlock>>(plan, index, memory);
    }
    ASSERT_FALSE(memory.writes.empty());
    for (size_t i = 0; i < memory.writes.size(); i += 1 + memory.writes.size() / 200) {
      const auto& [address, bytes] = memory.writes[i];
      const uint64_t source = SourceOf(address + bytes.size() - 1, layout);
      ASSERT_NE(source, 0);
      ASSERT_EQ(static_cast<uint8_t>(bytes.back()), Noise(source));
    }
  }
}

TEST(Plan, ReducesIntoFourBillionResults) {
  Dice dice(4);
  for (int round = 0; round < 60; ++round) {
    Sizes shape = dice.Shape(static_cast<int>(dice.Between(1, 4)), std::exp2(dice.Between(32, 36)));
    View dst = dice.ViewOf(shape, 8, 8, false);
    const int64_t place = dice.Between(0, std::ssize(shape));
    const int64_t length = dice.Between(2, dice.OneIn(2) ? 20 : 300);
    shape.insert(shape.begin() + place, length);
    dst.strides.insert(dst.strides.begin() + place, 0);
    const View src = dice.ViewOf(shape, 1, 1, true);
    const Layout layout = LayoutOf(shape, dst, src);
    const Plan<ReduceArguments> plan =
        PlanReduce({CUVET_SUM, CUVET_UINT8, CUVET_UINT64, Simplified(layout)});
    const ReduceArguments& args = plan.arguments;
    SCOPED_TRACE(round);
    ASSERT_TRUE(Covered(args.fetch, args.kept, 0, 1) * length == layout.count());
    Formula memory(src, Noise);
    RunByteSum(plan, plan.blocks - (round % 2 == 0 ? 1 : dice.Between(1, 1 << 16)), memory);
    ASSERT_FALSE(memory.writes.empty());
    for (const auto& [address, bytes] : {memory.writes.front(), memory.writes.back()}) {
      uint64_t sum = 0;
      for (int64_t i = 0; i < length; ++i)
        sum += Noise(SourceOf(address, layout) + i * src.strides[place]);
      ASSERT_EQ(AsInteger(bytes), sum);
    }
  }
}

TEST(Plan, ReducesALongOuterAxisBeforeAShortInnerOne) {
  const auto rest = [](int64_t outer, int64_t inner) {
    const Layout layout = {
        kSrc, kDst, {{inner, 4, 0}, {1001, 4 * inner, 4}, {outer, 4004 * inner, 0}}};
    const ReducePass pass({CUVET_SUM, CUVET_FLOAT32, CUVET_FLOAT32, layout}, 1);
    if (pass.scratch_bytes() == 0) return int64_t{0};
    return pass.Rest(kScratch).layout.count() / pass.PlanWith(kScratch).arguments.parts;
  };
  EXPECT_EQ(rest(1000, 333), 1001 * 333);
  EXPECT_LE(rest(20, 333), 1001);     // The partial results would cost too much.
  EXPECT_LE(rest(1000, 3136), 1001);  // Long, aligned rows are fast as they are.
}

TEST(Plan, ReducesFourBillionElementsIntoOne) {
  Dice dice(5);
  for (int round = 0; round < 40; ++round) {
    const Sizes shape =
        dice.Shape(static_cast<int>(dice.Between(1, 4)), std::exp2(dice.Between(32, 34)));
    const View src = dice.ViewOf(shape, 1, 1, false);
    const Layout layout = LayoutOf(shape, {Sizes(shape.size())}, src);
    const ReducePass pass({CUVET_SUM, CUVET_UINT8, CUVET_UINT64, Simplified(layout)}, 1 << 16);
    const Plan<ReduceArguments> plan = pass.PlanWith(kScratch);
    const ReduceArguments& args = plan.arguments;
    SCOPED_TRACE(round);
    const __int128 results = Covered(args.fetch, args.kept, 0, 1);
    ASSERT_TRUE(Covered(args.fetch, args.reduced, 2, 3) * results == layout.count());
    ASSERT_GE(args.parts * args.tiles_per_part, args.reduced_tiles);
    ASSERT_EQ(pass.Rest(kScratch).layout.count(), args.parts * static_cast<int64_t>(results));

    // The last block must meet the last element, and write the last partial result.
    const uint64_t last = layout.SrcRange().end - 1;
    Formula memory(src, [&](uint64_t address) { return address == last ? 201 : 0; });
    RunByteSum(plan, plan.blocks - 1, memory);
    const uint64_t last_result = kScratch + pass.scratch_bytes() - sizeof(uint64_t);
    ASSERT_EQ(std::ranges::max(memory.writes).first, last_result);
    for (const auto& [address, bytes] : memory.writes) {
      ASSERT_EQ(AsInteger(bytes), address == last_result ? 201 : 0);
    }
  }
}

}  // namespace
}  // namespace cuvet::kernels
