// Elements past 2^31 and 2^32. The fake gives memory its pages only when they are touched, so a
// test that reads a few parts of a large array is quick.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "cuvet/kernels.h"
#include "tests/kernels/buffer.h"
#include "tests/kernels/random_view.h"
#include "tests/kernels/reference.h"

namespace kernel_tests {
namespace {

constexpr int64_t kTwoTo31 = int64_t{1} << 31;
constexpr int64_t kTwoTo32 = int64_t{1} << 32;

// Bytes that are zero until a test fills a part, so that a wrapped index gives another sum.
class LargeArray : public testing::Test {
 protected:
  static constexpr int64_t kBytes = kTwoTo32 + 100'003;

  void SetUp() override {
    UseDevice(0);
    ASSERT_EQ(cuMemAlloc(&address_, kBytes), CUDA_SUCCESS);
  }
  void TearDown() override { cuMemFree(address_); }

  void* data() const { return reinterpret_cast<void*>(address_); }

  Bytes Fill(int64_t begin, int64_t count) const {
    Bytes part = RandomBytes(count, begin);
    EXPECT_EQ(cuMemcpyHtoD(address_ + begin, part.data(), count), CUDA_SUCCESS);
    return part;
  }

  static Sizes SumsIn(const Buffer& buffer) {
    const Bytes bytes = buffer.Read();
    Sizes sums(bytes.size() / sizeof(int64_t));
    std::memcpy(sums.data(), bytes.data(), bytes.size());
    return sums;
  }

  Sizes SumSegments(const Sizes& offsets, cuvet_type offset_type) const {
    const int64_t count = std::ssize(offsets);
    const int64_t segments = count - 1;
    const Buffer bounds(PackIntegers(offsets, offset_type));
    const Buffer to(RandomBytes(8 * segments, 1));
    const cuvet_array in = {data(), CUVET_UINT8, 1, &kBytes};
    const cuvet_array out = {to.At(0), CUVET_UINT64, 1, &segments};
    const cuvet_array offset_array = {bounds.At(0), offset_type, 1, &count};
    EXPECT_EQ(cuvet_reduce_segments(CUVET_SUM, &out, &in, &offset_array, nullptr), CUVET_SUCCESS)
        << cuvet_last_error();
    return SumsIn(to);
  }

 private:
  CUdeviceptr address_ = 0;
};

TEST_F(LargeArray, SegmentsReachTheEndOfEachOffsetType) {
  struct Part {
    cuvet_type offset_type;
    int64_t end;  // The last offset, which may be past the array.
  };
  constexpr Part kParts[] = {{CUVET_INT32, INT32_MAX},          {CUVET_UINT32, kTwoTo31 + 70'000},
                             {CUVET_UINT32, UINT32_MAX},        {CUVET_INT64, kTwoTo31 + 70'000},
                             {CUVET_INT64, kTwoTo32 + 70'000},  {CUVET_INT64, kBytes + 50},
                             {CUVET_UINT64, kTwoTo32 + 70'000}, {CUVET_UINT64, kBytes + 50}};
  Dice dice(6);
  for (const auto [offset_type, end] : kParts) {
    // The longest segment spans several windows. Short ones lie on both sides of the power of two.
    const int64_t begin = end - 200'000;
    Sizes offsets = {begin, end - 70'000, end - 1, end};
    for (int i = 0; i < 20; ++i) offsets.push_back(end - dice.Between(60'000, 80'000));
    std::ranges::sort(offsets);
    const Bytes part = Fill(begin, std::min(end, kBytes) - begin);
    Sizes expected(offsets.size() - 1);
    for (size_t segment = 0; segment < expected.size(); ++segment) {
      for (int64_t i = offsets[segment]; i < std::min(offsets[segment + 1], kBytes); ++i) {
        expected[segment] += part[i - begin];
      }
    }
    EXPECT_EQ(SumSegments(offsets, offset_type), expected) << offset_type << " up to " << end;
  }
}

TEST_F(LargeArray, RowsMayLieFarApart) {
  for (const int64_t columns : {3, 1001, 90'000}) {
    const Sizes shape = {5, columns};
    const Sizes strides = {kTwoTo32 / 4 + 7, 1};
    Sizes expected[] = {Sizes(shape[1]), Sizes(shape[0])};  // For each reduced axis.
    for (int64_t row = 0; row < shape[0]; ++row) {
      const Bytes part = Fill(row * strides[0], columns);
      for (int64_t column = 0; column < columns; ++column) {
        expected[0][column] += part[column];
        expected[1][row] += part[column];
      }
    }
    for (const int axis : {0, 1}) {
      const Buffer to(RandomBytes(8 * shape[1 - axis], 1));
      const cuvet_array in = {data(), CUVET_UINT8, 2, shape.data(), strides.data()};
      const cuvet_array out = {to.At(0), CUVET_UINT64, 1, &shape[1 - axis]};
      ASSERT_EQ(cuvet_reduce(CUVET_SUM, &out, &in, &axis, 1, nullptr), CUVET_SUCCESS)
          << cuvet_last_error();
      EXPECT_EQ(SumsIn(to), expected[axis]) << columns << " columns, axis " << axis;
    }
  }
}

}  // namespace
}  // namespace kernel_tests
