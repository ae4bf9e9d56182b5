#include "core/operations/span.h"

#include <bitset>
#include <random>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

using Bytes = std::bitset<1024>;

Bytes Touched(const Operand& at, const Extent& extent) {
  Bytes bytes;
  for (size_t z = at.z; z < at.z + extent.slices; ++z) {
    for (size_t y = at.y; y < at.y + extent.rows; ++y) {
      for (size_t x = at.x; x < at.x + extent.width; ++x) {
        bytes.set(at.address + (z * at.slice_rows + y) * at.pitch + x);
      }
    }
  }
  return bytes;
}

TEST(Span, AgreesWithMarkingEachByte) {
  std::mt19937 random(1);
  constexpr int kTrials = 20000;
  int interleaved = 0;
  int sharing = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto any_extent = [&] {
      return Extent{1 + random() % 5, 1 + random() % 4, 1 + random() % 3};
    };
    const auto any_operand = [&](const Extent& of) {
      return Operand{.address = random() % 60,
                     .pitch = of.width + random() % 8,
                     .slice_rows = of.rows + random() % 4,
                     .x = random() % 2,
                     .y = random() % 2,
                     .z = random() % 2};
    };
    const Extent extent = any_extent();
    const Extent extent_b = trial % 3 == 0 ? any_extent() : extent;
    const Operand a = any_operand(extent);
    Operand b = any_operand(extent_b);
    if (trial % 3 == 1) std::tie(b.pitch, b.slice_rows) = std::pair(a.pitch, a.slice_rows);
    const Span span_a = *Span::Of(a, extent);
    const Span span_b = *Span::Of(b, extent_b);
    const Bytes bytes = Touched(a, extent);
    ASSERT_EQ((bytes >> span_a.begin).count(), bytes.count());
    ASSERT_TRUE(bytes[span_a.begin] && bytes[span_a.end - 1] && (bytes >> span_a.end).none());
    const bool share = (bytes & Touched(b, extent_b)).any();
    ASSERT_EQ(ShareAByte(span_a, span_b), share) << trial;
    sharing += share ? 1 : 0;
    interleaved += !share && span_a.begin < span_b.end && span_b.begin < span_a.end ? 1 : 0;
  }
  EXPECT_GT(interleaved, 1000);
  EXPECT_TRUE(sharing > kTrials / 5 && sharing < kTrials * 4 / 5) << sharing;
}

TEST(Span, ComparesOnlyAsManyRowsAsAsked) {
  // They first meet at byte 110, which starts the twelfth row of `a`.
  const Span a = *Span::Of({.address = 0, .pitch = 10}, {1, 12});
  const Span b = *Span::Of({.address = 11, .pitch = 11}, {1, 12});
  EXPECT_TRUE(ShareAByte(a, b, /*most_rows=*/12));
  EXPECT_FALSE(ShareAByte(a, b, /*most_rows=*/11));
}

TEST(Span, NoticesOverflow) {
  constexpr size_t kHuge = size_t{1} << 40;
  EXPECT_TRUE(Span::Of({.pitch = SIZE_MAX}, {4, 1}));
  EXPECT_FALSE(Span::Of({.pitch = kHuge}, {4, kHuge}));
  EXPECT_FALSE(Span::Of({.pitch = kHuge, .slice_rows = kHuge}, {4, 1, 2}));
  EXPECT_FALSE(Span::Of({.address = SIZE_MAX - 2}, {4}));
}

}  // namespace
}  // namespace cuvet
