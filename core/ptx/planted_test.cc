// Runs checked copies of compiled kernels, with accesses just inside and just outside their arrays.

#include <array>
#include <cstdint>
#include <string>

#include "core/ptx/launch_bounds.h"
#include "core/ptx/testing/files.h"
#include "core/ptx/testing/test_gpu.h"
#include "gtest/gtest.h"

namespace cuvet::ptx::testing {
namespace {

using Dimensions = BadAccess::Dimensions;

// Three tensors of 32 ints, with no gap between them.
class PlantedTest : public ::testing::Test {
 protected:
  template <typename... Values>
  Outcome Run(std::string_view kernel, uint32_t threads, const Values&... values) {
    return Run(kernel, {.block = {threads, 1, 1}, .arguments = Arguments(values...)});
  }
  Outcome Run(std::string_view kernel, const Launch& launch) {
    return gpu_.Run(ReadTestData(file_), kernel, launch, options_);
  }
  template <typename... Values>
  std::string Find(std::string_view kernel, uint32_t threads, const Values&... values) {
    return Run(kernel, threads, values...).summary;
  }
  uint64_t IntAt(Address address) { return gpu_.memory().Read(address, 4); }

  TestGpu gpu_;
  std::string file_ = "planted.ptx";
  RewriteOptions options_;
  const Address a_ = gpu_.NewTensor(128);
  const Address b_ = gpu_.NewTensor(128);
  const Address c_ = gpu_.NewTensor(128);
};

TEST_F(PlantedTest, CatchesOneElementOnEitherSide) {
  EXPECT_EQ(Find("Copy", 32, a_, b_, 0, 0), "nothing");
  EXPECT_EQ(Find("Copy", 32, a_, b_, 1, 0), "read of 4 at 128 in argument 0");
  EXPECT_EQ(Find("Copy", 32, a_, b_, -1, 0), "read of 4 at -4 in argument 0");
  EXPECT_EQ(Find("Copy", 32, a_, b_, 0, 1), "write of 4 at 128 in argument 1");
  EXPECT_EQ(Find("Copy", 32, b_, a_, 0, -1), "write of 4 at -4 in argument 1");
}

TEST_F(PlantedTest, AllowsAViewToReachItsWholeTensor) {
  EXPECT_EQ(Find("Copy", 32, a_ + 64, b_ + 64, -16, -16), "nothing");
  EXPECT_EQ(Find("Copy", 32, a_ + 64, b_ + 64, -16, -17), "write of 4 at -4 in argument 1");
}

TEST_F(PlantedTest, GivesTheLinesOfAnInlinedAccess) {
  const SourceLines lines = Run("Copy", 32, a_, b_, 0, 1).site().source;
  ASSERT_EQ(lines.size(), 2);
  EXPECT_TRUE(lines[0].file.ends_with("testdata/planted.cu"));
  EXPECT_EQ(lines[0].line, LineWith("planted.cu", "// INLINED"));
  EXPECT_EQ(lines[1].line, LineWith("planted.cu", "// WRITE"));
}

TEST_F(PlantedTest, NamesTheThreadAndTheBlock) {
  const Dimensions block = {1, 2, 1};
  const Dimensions thread = {2, 1, 3};
  const Outcome outcome =
      Run("MarkOneThread",
          {.grid = {2, 3, 2}, .block = {3, 2, 4}, .arguments = Arguments(a_, block, thread, 32)});
  EXPECT_EQ(outcome.bad.value().block, block);
  EXPECT_EQ(outcome.bad.value().thread, thread);
}

TEST_F(PlantedTest, RecordsAnAccessThatKillsTheContext) {
  // The low 32 bits of this address are in bounds.
  const Outcome outcome = Run("Copy", 1, a_, b_, 1 << 30, 0);
  EXPECT_TRUE(outcome.has_faulted);
  EXPECT_EQ(outcome.summary, "read of 4 at 4294967296 in argument 0");
  EXPECT_EQ(Find("TwoSharedArrays", 32, a_, 100000), "read of 4 at 400000 in 128 shared bytes");
}

TEST_F(PlantedTest, ChecksTensorsOfMoreThanFourGigabytes) {
  const Address huge = gpu_.NewTensor(uint64_t{12} << 30, 512);
  EXPECT_EQ(Find("Copy", 1, huge, a_, INT32_MAX, 0), "nothing");
  EXPECT_EQ(Find("Copy", 1, huge, a_, INT32_MIN, 0), "read of 4 at -8589934592 in argument 0");
}

TEST_F(PlantedTest, CatchesAnAtomicAtALoadedIndex) {
  EXPECT_EQ(Find("MarkStarts", 31, a_, b_), "nothing");
  EXPECT_EQ(Find("MarkStarts", 32, a_, b_), "atomic of 4 at 128 in argument 1");
}

TEST_F(PlantedTest, BlamesTheRightOneOfSeveralNeighbours) {
  EXPECT_EQ(Find("Stencil", 30, a_, b_, 1), "nothing");
  EXPECT_EQ(Find("Stencil", 30, a_, b_, 0), "read of 4 at -4 in argument 0");
  EXPECT_EQ(Find("Stencil", 30, a_, b_, 2), "read of 4 at 128 in argument 0");
}

TEST_F(PlantedTest, FollowsPointersInStructs) {
  const auto views = [&](uint64_t size, Address out) { return std::array{size, a_, size, out}; };
  EXPECT_EQ(Find("CopyViews", 64, views(32, b_)), "nothing");
  EXPECT_EQ(Find("CopyViews", 64, views(33, b_)), "read of 4 at 128 in argument 0+8");
  EXPECT_EQ(Find("CopyViews", 64, views(32, b_ + 4)), "write of 4 at 128 in argument 0+24");
}

TEST_F(PlantedTest, KnowsWhichPointerWasSelected) {
  EXPECT_EQ(Find("Select", 1, a_, b_, 0, 31), "nothing");
  EXPECT_EQ(Find("Select", 1, a_, b_, 1, 31), "nothing");
  EXPECT_EQ(Find("Select", 1, a_, b_, 0, 32), "write of 4 at 128 in argument 0");
  EXPECT_EQ(Find("Select", 1, a_, b_, 1, 32), "write of 4 at 128 in argument 1");
}

TEST_F(PlantedTest, FollowsPointersThatALoopSwaps) {
  EXPECT_EQ(Find("PingPong", 1, a_, b_, 4, 31), "nothing");
  EXPECT_EQ(Find("PingPong", 1, a_, b_, 4, 32), "write of 4 at 128 in argument 0");
  EXPECT_EQ(Find("PingPong", 1, a_, b_, 5, 32), "write of 4 at 128 in argument 1");
}

TEST_F(PlantedTest, FollowsAPointerThatALoopAdvances) {
  EXPECT_EQ(Find("Walk", 1, a_, 16, size_t{8}), "nothing");
  EXPECT_EQ(Find("Walk", 1, a_, 17, size_t{8}), "write of 4 at 128 in argument 0");
}

TEST_F(PlantedTest, FollowsPointersIntoADeviceFunction) {
  EXPECT_EQ(Find("CallWithEach", 4, a_, b_, 31, 31, 3), "nothing");
  EXPECT_EQ(Find("CallWithEach", 4, a_, b_, 32, 31, 3), "read of 4 at 128 in argument 0");
  EXPECT_EQ(Find("CallWithEach", 4, a_, b_, 31, 31, 4), "read of 4 at 16 in 16 shared bytes");
  const Outcome outcome = Run("CallWithEach", 4, a_, b_, 31, 32, 3);
  EXPECT_EQ(outcome.summary, "read of 4 at 128 in argument 1");
  EXPECT_EQ(outcome.site().source.at(0).line, LineWith("planted.cu", "// CALLED"));
}

TEST_F(PlantedTest, AllowsAReturnedPointerAnyOfItsOriginsAndBlamesTheNearest) {
  EXPECT_EQ(Find("UseReturned", 1, a_, c_, 1, 31), "nothing");
  EXPECT_EQ(Find("UseReturned", 1, a_, c_, 0, 32), "write of 4 at 128 in argument 0");
  EXPECT_EQ(Find("UseReturned", 1, a_, c_, 1, 32), "write of 4 at 128 in argument 1");
}

TEST_F(PlantedTest, KeepsSharedArraysApart) {
  EXPECT_EQ(Find("TwoSharedArrays", 32, a_, 31), "nothing");
  EXPECT_EQ(Find("TwoSharedArrays", 32, a_, 32), "read of 4 at 128 in 128 shared bytes");
  EXPECT_EQ(Find("TwoSharedArrays", 32, a_, -1), "read of 4 at -4 in 128 shared bytes");
}

TEST_F(PlantedTest, ChecksDynamicSharedMemoryAgainstTheLaunch) {
  Launch launch = {.block = {32, 1, 1}, .dynamic_shared_bytes = 128, .arguments = Arguments(a_)};
  const Outcome enough = Run("DynamicShared", launch);
  EXPECT_EQ(enough.summary, "nothing");
  EXPECT_EQ(enough.kernel.least_dynamic_shared_bytes, 128);
  launch.dynamic_shared_bytes = 127;
  EXPECT_EQ(Run("DynamicShared", launch).summary, "write of 4 at 124 in dynamic shared memory");
  launch.dynamic_shared_bytes = 0;
  EXPECT_EQ(Run("DynamicShared", launch).summary, "write of 4 at 0 in dynamic shared memory");
}

TEST_F(PlantedTest, ChecksLocalArrays) {
  EXPECT_EQ(Find("LocalArray", 1, a_, 7), "nothing");
  EXPECT_EQ(Find("LocalArray", 1, a_, 8), "read of 4 at 32 in 32 local bytes");
}

TEST_F(PlantedTest, UsesAndChecksTheOriginalModulesVariables) {
  const Address table = gpu_.NewVariable("table", 32);
  gpu_.NewVariable("factors", 16);
  EXPECT_EQ(Find("UseVariables", 1, a_, 7, 3), "nothing");
  EXPECT_EQ(IntAt(a_), 8 * 4);
  EXPECT_EQ(IntAt(table), 7);
  EXPECT_EQ(Find("UseVariables", 1, a_, 8, 3), "read of 4 at 32 in table");
  EXPECT_EQ(Find("UseVariables", 1, a_, 7, 4), "read of 4 at 16 in factors");
}

TEST_F(PlantedTest, CountsALoadedPointerAsUnchecked) {
  gpu_.memory().Write(a_, 8, c_);
  const Outcome outcome = Run("FollowLoadedPointer", 1, a_, 5);
  EXPECT_EQ(outcome.summary, "nothing");
  EXPECT_EQ(outcome.kernel.global.checked, 1);
  EXPECT_EQ(outcome.kernel.global.unchecked, 1);
}

TEST_F(PlantedTest, ChecksBothEndsOfAnAsynchronousCopy) {
  EXPECT_EQ(Find("Stage", 1, a_, c_, 7, 1, 16), "nothing");
  EXPECT_EQ(Find("Stage", 1, a_, c_, 8, 1, 16), "read of 16 at 128 in argument 0");
  EXPECT_EQ(Find("Stage", 1, a_, c_, 8, 1, 0), "nothing");
  EXPECT_EQ(Find("Stage", 1, a_, c_, 8, 2, 0), "write of 16 at 32 in 32 shared bytes");
}

TEST_F(PlantedTest, IgnoresTheLanesThatAMatrixLoadIgnores) {
  EXPECT_EQ(Find("LoadTwoMatrices", 32, a_, 0), "nothing");
  const Outcome outcome = Run("LoadTwoMatrices", 32, a_, 1);
  EXPECT_EQ(outcome.summary, "read of 16 at 256 in 256 shared bytes");
  EXPECT_EQ(outcome.bad.value().thread[0], 15);
}

TEST_F(PlantedTest, AllowsAVectorLoadThatStartsInBoundsButNoSuchStore) {
  const Address five_ints = gpu_.NewTensor(20, 512);
  EXPECT_EQ(Find("CopyVector", 1, five_ints, a_, 1, 0), "nothing");
  EXPECT_EQ(Find("CopyVector", 1, five_ints, a_, 2, 0), "read of 16 at 32 in argument 0");
  EXPECT_EQ(Find("CopyVector", 1, a_, five_ints, 0, 1), "write of 16 at 16 in argument 1");
}

TEST_F(PlantedTest, AllowsAnAtomicOnTheWordAroundAByte) {
  const Address five_bytes = gpu_.NewTensor(5, 512);
  EXPECT_EQ(Find("SetByteAtomically", 1, five_bytes, 4), "nothing");
  EXPECT_EQ(Find("SetByteAtomically", 1, five_bytes, 8), "atomic of 4 at 8 in argument 0");
}

TEST_F(PlantedTest, AllowsAnEndPointer) {
  EXPECT_EQ(Find("FillFromEnd", 32, c_ + 128), "nothing");
  EXPECT_EQ(Find("FillFromEnd", 33, c_ + 128), "write of 4 at -4 in argument 0");
  // The end of a is also the start of b, so this looks like an underrun.
  EXPECT_EQ(Find("FillFromEnd", 32, a_ + 128), "doubtful write of 4 at -4 in argument 0");
}

TEST_F(PlantedTest, AllowsAOneBasedPointer) {
  EXPECT_EQ(Find("FillFromOne", 32, a_ - 4), "nothing");
  EXPECT_EQ(Find("FillFromOne", 33, a_ - 4), "write of 4 at 128 in argument 0");
  EXPECT_EQ(Find("FillFromOne", 32, b_ - 4), "doubtful write of 4 at 128 in argument 0");
}

TEST_F(PlantedTest, AllowsADifferenceOfPointersFromTheHost) {
  const auto distance = [](Address from, Address to) {
    return static_cast<int64_t>(to - from) / 4;
  };
  EXPECT_EQ(Find("FillAtDistance", 32, a_, distance(a_, c_)), "nothing");
  EXPECT_EQ(Find("FillAtDistance", 32, c_, distance(c_, a_)), "nothing");
  // This is also what an offset gives that is too large by the tensor's size.
  EXPECT_EQ(Find("FillAtDistance", 32, a_, distance(a_, b_)),
            "doubtful write of 4 at 128 in argument 0");
  EXPECT_EQ(Find("FillAtDistance", 32, a_, int64_t{1}), "write of 4 at 128 in argument 0");
}

TEST_F(PlantedTest, DoesNotTakeALengthForSuchADifference) {
  const Address twice_as_large = gpu_.NewTensor(256);
  const Root root = {.words = {{0}}, .addends = {{{1}, 4}}};
  const RootBounds bounds = ChooseBounds(
      root, [&](ArgumentWord word) { return word.parameter == 0 ? twice_as_large : 64; },
      [&](Address address) -> std::optional<Extent> {
        if (address >= b_ && address < c_) return Extent{b_, c_};
        if (address == twice_as_large) return Extent{address, address + 256};
        return std::nullopt;
      });
  EXPECT_EQ(bounds.allowed, bounds.array);
  EXPECT_EQ(bounds.doubtful, (Extent{b_, c_}));
}

TEST_F(PlantedTest, AllowsADifferenceOfPointersInTheKernel) {
  EXPECT_EQ(Find("CopyByDifference", 32, a_, c_), "nothing");
}

TEST_F(PlantedTest, LeavesAPointerToUnknownMemoryUnchecked) {
  EXPECT_EQ(Find("Copy", 32, c_ + 4096, a_, -5, 0), "nothing");
}

TEST_F(PlantedTest, SkipsOnlyTheBadAccesses) {
  options_.skips_bad_accesses = true;
  EXPECT_EQ(Find("Copy", 32, a_, b_, 0, 1), "write of 4 at 128 in argument 1");
  EXPECT_EQ(IntAt(c_ - 4), 31);
  EXPECT_EQ(IntAt(c_), 1);
  const Outcome wild = Run("Copy", 1, a_, b_, 1 << 30, 0);
  EXPECT_TRUE(wild.bad);
  EXPECT_FALSE(wild.has_faulted);
  EXPECT_EQ(IntAt(b_), 0);
}

TEST_F(PlantedTest, SkipsAMatrixLoadForTheWholeWarp) {
  options_.skips_bad_accesses = true;
  EXPECT_EQ(Find("LoadTwoMatrices", 32, a_, 0), "nothing");
  EXPECT_EQ(IntAt(a_), 2);
  EXPECT_EQ(Find("LoadTwoMatrices", 32, a_, 1), "read of 16 at 256 in 256 shared bytes");
  EXPECT_EQ(IntAt(a_), 0);
}

TEST_F(PlantedTest, DoesNotSkipADoubtfulAccess) {
  options_.skips_bad_accesses = true;
  EXPECT_EQ(Find("FillFromEnd", 32, a_ + 128), "nothing");
}

TEST_F(PlantedTest, ChecksADebugBuild) {
  file_ = "planted_debug.ptx";
  EXPECT_EQ(Find("Copy", 32, a_, b_, 0, 0), "nothing");
  EXPECT_EQ(Find("Copy", 32, a_, b_, 0, 1), "write of 4 at 128 in argument 1");
  EXPECT_EQ(Find("TwoSharedArrays", 32, a_, 31), "nothing");
  EXPECT_EQ(Find("TwoSharedArrays", 32, a_, 32), "read of 4 at 128 in 128 shared bytes");
}

TEST_F(PlantedTest, CatchesTritonsUnmaskedStore) {
  file_ = "triton_double_rows.ptx";
  const Address x = gpu_.NewTensor(16 * 512);
  const Address out = gpu_.NewTensor(16 * 512);
  const auto run = [&](uint32_t blocks) {
    return Run("double_rows", {.grid = {blocks, 1, 1},
                               .block = {128, 1, 1},
                               .arguments = Arguments(x, out, 16, Address{0}, Address{0})});
  };
  EXPECT_EQ(run(2).summary, "nothing");
  const Outcome outcome = run(3);
  EXPECT_EQ(outcome.summary, "write of 16 at 8192 in argument 1");
  EXPECT_EQ(outcome.site().source,
            (SourceLines{{"triton_kernels.py", LineWith("triton_kernels.py", "lacks the mask")}}));
}

TEST_F(PlantedTest, FollowsInductorsScatterAddressesThroughSharedMemory) {
  file_ = "inductor_scatter.ptx";
  const auto scatter_to_row = [&](int row) {
    gpu_.memory().Write(a_, 8, row);
    const int64_t rows = 100;
    const int64_t columns = 4;
    return Run("triton_poi_fused_1",
               {.block = {128, 1, 1},
                .dynamic_shared_bytes = 2048,
                .arguments = Arguments(a_, b_, c_, rows, columns, 1, Address{0}, Address{0})})
        .summary;
  };
  EXPECT_EQ(scatter_to_row(7), "nothing");
  EXPECT_EQ(scatter_to_row(8), "atomic of 4 at 128 in argument 2");
}

TEST_F(PlantedTest, CatchesNumbasMissingBound) {
  file_ = "numba_bump.ptx";
  // An array is its owner, its parent, its count, its item size, its data, its shape and its
  // stride.
  const auto bump = [&](uint32_t threads) {
    return Find("bump", threads, 0L, 0L, 16L, 8L, a_, 16L, 8L, 3L);
  };
  EXPECT_EQ(bump(16), "nothing");
  EXPECT_EQ(bump(17), "read of 8 at 128 in argument 4");
}

TEST_F(PlantedTest, CatchesABadIndexIntoACuPyArray) {
  file_ = "cupy_take.ptx";
  const auto take = [&](int index) {
    gpu_.memory().Write(b_, 8, index);
    // An array is its data, its count, its shape and its strides.
    using Words = std::array<uint64_t, 4>;
    return Find("take", 1, std::array<uint64_t, 6>{a_, 32, 4, 8, 32, 4}, Words{b_, 1, 1, 8},
                Words{c_, 1, 1, 4}, std::array<uint64_t, 3>{1, 1, 0});
  };
  EXPECT_EQ(take(31), "nothing");
  EXPECT_EQ(take(32), "read of 4 at 128 in argument 0");
}

}  // namespace
}  // namespace cuvet::ptx::testing
