#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "cuvet/kernels.h"
#include "tests/kernels/buffer.h"
#include "tests/kernels/random_view.h"

namespace kernel_tests {
namespace {

struct CopyCase {
  Sizes shape;
  int64_t element_bytes;
  View dst;
  View src;

  static CopyCase Random(Dice& dice, int64_t most_bytes) {
    constexpr int64_t kElementSizes[] = {1, 1, 1, 2, 2, 3, 4, 4, 6, 8, 12, 16, 37, 48};
    const int64_t element_bytes = kElementSizes[dice.Between(0, std::size(kElementSizes) - 1)];
    const int rank = static_cast<int>(dice.Between(dice.OneIn(4) ? 0 : 2, dice.OneIn(4) ? 8 : 3));
    const int64_t count = (most_bytes >> dice.Between(0, dice.OneIn(2) ? 2 : 14)) / element_bytes;
    const Sizes shape = dice.Shape(rank, static_cast<double>(count));
    const int64_t alignment = dice.OneIn(4) ? 1 : element_bytes;
    return {shape, element_bytes, dice.ViewOf(shape, element_bytes, alignment, false),
            dice.ViewOf(shape, element_bytes, alignment, true)};
  }

  Bytes Expected(Bytes to, const Bytes& from) const {
    ForEachElement(shape, dst, src, [&](int64_t at_dst, int64_t at_src) {
      std::memcpy(&to[at_dst], &from[at_src], element_bytes);
    });
    return to;
  }

  cuvet_status Run(const Buffer& to, const Buffer& from, CUstream stream = nullptr) const {
    return cuvet_copy(to.At(dst.offset), dst.strides.data(), from.At(src.offset),
                      src.strides.data(), shape.data(), static_cast<int>(shape.size()),
                      element_bytes, stream);
  }

  void ExpectRightBetween(Memory dst_memory, Memory src_memory) const {
    const Bytes before = RandomBytes(dst.bytes, 1);
    const Bytes source = RandomBytes(src.bytes, 2);
    const Buffer to(before, dst_memory);
    const Buffer from(source, src_memory);
    ASSERT_EQ(Run(to, from), CUVET_SUCCESS) << cuvet_last_error();
    ASSERT_TRUE(to.Read() == Expected(before, source)) << Describe();
  }

  void ExpectRightWithin(Memory memory) const {
    const Bytes before = RandomBytes(std::max(dst.bytes, src.bytes), 3);
    const Buffer both(before, memory);
    ASSERT_EQ(Run(both, both), CUVET_SUCCESS) << cuvet_last_error();
    ASSERT_TRUE(both.Read() == Expected(before, before)) << Describe();
  }

  std::string Describe() const {
    return testing::PrintToString(
        std::tie(shape, element_bytes, dst.strides, dst.offset, src.strides, src.offset));
  }
};

constexpr Memory kMemories[] = {Memory::kDevice,  Memory::kOtherDevice, Memory::kOtherPool,
                                Memory::kManaged, Memory::kPinned,      Memory::kPageable};

TEST(Copy, MovesEachElementAndNothingElse) {
  Dice dice(1);
  for (int round = 0; round < 600 && !HasFailure(); ++round) {
    CopyCase::Random(dice, 200'000).ExpectRightBetween(Memory::kDevice, Memory::kDevice);
  }
}

TEST(Copy, GoesBetweenAnyTwoKindsOfMemory) {
  Dice dice(2);
  for (const Memory dst : kMemories) {
    for (const Memory src : kMemories) {
      SCOPED_TRACE(testing::PrintToString(std::pair(static_cast<int>(dst), static_cast<int>(src))));
      for (int round = 0; round < 12; ++round)
        CopyCase::Random(dice, 20'000).ExpectRightBetween(dst, src);
    }
  }
}

TEST(Copy, ReadsAnOverlappingSourceBeforeItWrites) {
  Dice dice(3);
  for (const Memory memory : kMemories) {
    for (int round = 0; round < 30; ++round)
      CopyCase::Random(dice, 20'000).ExpectRightWithin(memory);
  }
}

TEST(Copy, ShiftsMoreThanOnePieceEitherWay) {
  constexpr int64_t kBytes = 33 << 20;
  const View low = {{16}, 0, kBytes};
  const View high = {{16}, 4096, kBytes + 4096};
  CopyCase{{kBytes / 16}, 16, low, high}.ExpectRightWithin(Memory::kDevice);
  CopyCase{{kBytes / 16}, 16, high, low}.ExpectRightWithin(Memory::kDevice);
}

TEST(Copy, TouchesMemoryOnlyWhenItsGraphRuns) {
  Dice dice(4);
  UseDevice(0);
  CUstream stream = nullptr;
  ASSERT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  for (int round = 0; round < 72; ++round) {
    const CopyCase copy = CopyCase::Random(dice, 2'000);
    const Bytes before = RandomBytes(copy.dst.bytes, 1);
    const Bytes source = RandomBytes(copy.src.bytes, 2);
    const Buffer to(before, kMemories[round % 6]);
    const Buffer from(Bytes(source.size()), kMemories[round / 6 % 6]);
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    ASSERT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    ASSERT_EQ(copy.Run(to, from, stream), CUVET_SUCCESS) << cuvet_last_error();
    ASSERT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    ASSERT_TRUE(to.Read() == before);
    from.Write(source);
    ASSERT_EQ(cuGraphInstantiate(&executable, graph, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuGraphLaunch(executable, stream), CUDA_SUCCESS);
    ASSERT_TRUE(to.Read() == copy.Expected(before, source)) << copy.Describe();
  }
}

TEST(Copy, RefusesBadArgumentsAndWritesNothing) {
  const Bytes before = RandomBytes(1000, 1);
  const Buffer to(before);
  const Buffer from(RandomBytes(1000, 2));
  const auto refusal = [&](void* dst, const Sizes& strides, const void* src, const Sizes& shape,
                           size_t element_bytes) -> std::string {
    const cuvet_status status = cuvet_copy(dst, strides.data(), src, nullptr, shape.data(),
                                           static_cast<int>(shape.size()), element_bytes, nullptr);
    return status == CUVET_INVALID_ARGUMENT ? cuvet_last_error() : "not refused";
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal(nullptr, {4}, from.At(0), {10}, 4), HasSubstr("dst is a null pointer"));
  EXPECT_THAT(refusal(to.At(0), {4}, from.At(0), {-1}, 4), HasSubstr("negative size"));
  EXPECT_THAT(refusal(to.At(0), {4}, from.At(0), {10}, 0), HasSubstr("an element has 0 bytes"));
  EXPECT_THAT(refusal(to.At(0), {0}, from.At(0), {10}, 4), HasSubstr("dst overlaps itself"));
  EXPECT_THAT(refusal(to.At(0), {8, 4}, from.At(0), {3, 3}, 4), HasSubstr("dst overlaps itself"));
  EXPECT_THAT(refusal(to.At(0), {8}, from.At(0), {126}, 4), HasSubstr("dst spans 1004 bytes"));
  EXPECT_THAT(refusal(to.At(0), {4}, from.At(4), {250}, 4), HasSubstr("src spans 1000 bytes"));
  EXPECT_THAT(refusal(to.At(0), {4}, reinterpret_cast<void*>(4096), {1}, 4),
              HasSubstr("no memory"));
  EXPECT_THAT(refusal(to.At(0), {INT64_MIN, 4}, from.At(0), {INT64_MAX, 2}, 4),
              HasSubstr("beyond any memory"));
  EXPECT_THAT(refusal(to.At(0), Sizes(65, 1), from.At(0), Sizes(65, 1), 1),
              HasSubstr("65 entries"));
  EXPECT_THAT(refusal(const_cast<char*>("constant"), {2}, from.At(0), {4}, 1),
              HasSubstr("read-only"));
  EXPECT_TRUE(to.Read() == before);
  EXPECT_EQ(refusal(nullptr, {4, 4}, nullptr, {3, 0}, 4), "not refused");
}

}  // namespace
}  // namespace kernel_tests
