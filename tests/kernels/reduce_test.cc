#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "core/kernels/plan/types.h"
#include "tests/kernels/random_view.h"
#include "tests/kernels/reference.h"

namespace kernel_tests {
namespace {

using cuvet::kernels::BytesOf;
using testing::HasSubstr;

constexpr int kTypeCount = CUVET_COMPLEX128 + 1;

cuvet_array ArrayOf(const Buffer& buffer, cuvet_type type, const Sizes& shape, const View& view) {
  return {buffer.At(view.offset), type, static_cast<int>(shape.size()), shape.data(),
          view.strides.data()};
}

cuvet_type RandomOutType(Dice& dice, cuvet_op op, cuvet_type type) {
  cuvet_type promoted = type;
  EXPECT_EQ(cuvet_result_type(op, type, &promoted), CUVET_SUCCESS);
  return type != CUVET_BOOL && dice.OneIn(5) ? type : promoted;
}

// `results` are by their offsets. All other bytes must be as before.
void ExpectResults(const std::map<int64_t, Reference>& results, cuvet_type type, Bytes before,
                   const Bytes& after) {
  for (const auto& [offset, result] : results) {
    ASSERT_TRUE(result.Accept(type, &after[offset], &before[offset])) << "at byte " << offset;
  }
  ASSERT_TRUE(after == before);
}

void ExpectRightReduction(Dice& dice, cuvet_op op, cuvet_type type, int64_t bytes, bool in_place) {
  const int rank = static_cast<int>(dice.Between(dice.OneIn(9) ? 0 : 1, dice.OneIn(4) ? 7 : 3));
  const int64_t size = BytesOf(type);
  const Sizes shape = dice.Shape(rank, static_cast<double>(bytes) / static_cast<double>(size));
  Sizes out_shape = shape;
  std::vector<int> axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (dice.OneIn(2)) continue;
    axes.push_back(dice.OneIn(2) ? axis : axis - rank);
    out_shape[axis] = 1;
  }
  const cuvet_type out_type = RandomOutType(dice, op, type);
  const View in = dice.ViewOf(shape, size, size, true);
  View out = dice.ViewOf(out_shape, BytesOf(out_type), BytesOf(out_type), false);
  for (const int axis : axes) out.strides[(axis + rank) % rank] = 0;
  SCOPED_TRACE(testing::PrintToString(
      std::tie(op, type, out_type, shape, axes, in.strides, in.offset, out.strides)));

  const Bytes source = RandomElements(op, type, in_place ? std::max(in.bytes, out.bytes) : in.bytes,
                                      dice.Between(0, 1000), dice.OneIn(4));
  const Bytes before = in_place ? source : RandomBytes(out.bytes, 1);
  const Buffer from(source);
  const Buffer apart(before);
  const Buffer& to = in_place ? from : apart;
  const cuvet_array in_array = ArrayOf(from, type, shape, in);
  const cuvet_array out_array = ArrayOf(to, out_type, out_shape, out);
  ASSERT_EQ(
      cuvet_reduce(op, &out_array, &in_array, axes.data(), static_cast<int>(axes.size()), nullptr),
      CUVET_SUCCESS)
      << cuvet_last_error();

  std::map<int64_t, Reference> results;
  ForEachElement(shape, out, in, [&](int64_t at_out, int64_t at_in) {
    results.try_emplace(at_out, op, type).first->second.Add(&source[at_in]);
  });
  ExpectResults(results, out_type, before, to.Read());
}

void ForEachOpAndType(int rounds, const std::function<void(cuvet_op, cuvet_type)>& check) {
  for (int round = 0; round < rounds * 4 * kTypeCount && !testing::Test::HasFailure(); ++round) {
    check(static_cast<cuvet_op>(round % 4), static_cast<cuvet_type>(round / 4 % kTypeCount));
  }
}

TEST(Reduce, AgreesWithTheReferenceOnAnyView) {
  Dice dice(1);
  ForEachOpAndType(10, [&](cuvet_op op, cuvet_type type) {
    ExpectRightReduction(dice, op, type, 300'000 >> dice.Between(0, dice.OneIn(2) ? 3 : 15), false);
  });
}

TEST(Reduce, MayWriteOverItsInput) {
  Dice dice(2);
  ForEachOpAndType(1, [&](cuvet_op op, cuvet_type type) {
    ExpectRightReduction(dice, op, type, 100'000, true);
  });
}

// With some hops a tile is as wide as the hop, and looks packed although it is not.
TEST(Reduce, SumsWindowsThatOverlap) {
  for (const auto& [shape, hop] : {std::pair<Sizes, int64_t>{{400, 129}, 80}, {{200, 257}, 160}}) {
    const View in = {{hop, 1}, 0, (shape[0] - 1) * hop + shape[1]};
    const Bytes source = RandomBytes(in.bytes, 1);
    const Bytes before = RandomBytes(8 * shape[1], 2);
    const Buffer from(source);
    const Buffer to(before);
    const cuvet_array in_array = ArrayOf(from, CUVET_UINT8, shape, in);
    const cuvet_array out_array = {to.At(0), CUVET_UINT64, 1, &shape[1]};
    const int axis = 0;
    ASSERT_EQ(cuvet_reduce(CUVET_SUM, &out_array, &in_array, &axis, 1, nullptr), CUVET_SUCCESS);
    std::map<int64_t, Reference> results;
    ForEachElement(shape, {{0, 8}}, in, [&](int64_t at_out, int64_t at_in) {
      results.try_emplace(at_out, CUVET_SUM, CUVET_UINT8).first->second.Add(&source[at_in]);
    });
    ExpectResults(results, CUVET_UINT64, before, to.Read());
  }
}

// Large enough that a first pass reduces the outer axis alone. With a short middle axis, several
// blocks also share each of its results.
TEST(Reduce, OverTheOuterAndInnerOfThreeAxes) {
  for (const Sizes& shape : {Sizes{131, 4001, 33}, Sizes{40'001, 61, 7}}) {
    const Bytes source = RandomBytes(shape[0] * shape[1] * shape[2], 1);
    const Buffer from(source);
    const Buffer to(RandomBytes(8 * shape[1], 2));
    const cuvet_array in = {from.At(0), CUVET_UINT8, 3, shape.data()};
    const cuvet_array out = {to.At(0), CUVET_UINT64, 1, &shape[1]};
    const int axes[] = {0, 2};
    ASSERT_EQ(cuvet_reduce(CUVET_SUM, &out, &in, axes, 2, nullptr), CUVET_SUCCESS);
    std::vector<uint64_t> expected(shape[1]);
    for (size_t i = 0; i < source.size(); ++i) expected[i / shape[2] % shape[1]] += source[i];
    std::vector<uint64_t> sums(shape[1]);
    std::memcpy(sums.data(), to.Read().data(), 8 * shape[1]);
    EXPECT_EQ(sums, expected);
  }
}

TEST(Reduce, OfNothingIsTheIdentity) {
  const Sizes shape = {3, 0};
  const int axis = 1;
  ForEachOpAndType(1, [&](cuvet_op op, cuvet_type type) {
    const cuvet_type out_type = cuvet::kernels::ResultType(op, type);
    const int64_t size = BytesOf(out_type);
    const Bytes before = RandomBytes(3 * size, 1);
    const Buffer to(before);
    const cuvet_array in = {nullptr, type, 2, shape.data()};
    const cuvet_array out = {to.At(0), out_type, 1, shape.data()};
    const cuvet_status status = cuvet_reduce(op, &out, &in, &axis, 1, nullptr);
    EXPECT_EQ(status, op <= CUVET_PROD ? CUVET_SUCCESS : CUVET_INVALID_ARGUMENT);
    std::map<int64_t, Reference> results;
    for (int i = 0; i < 3 && op <= CUVET_PROD; ++i) results.try_emplace(i * size, op, type);
    ExpectResults(results, out_type, before, to.Read());
  });
}

TEST(Reduce, RoundsASumOfFloatsOnce) {
  std::vector<float> values(100'001, 1e-3f);
  values[0] = 1e7f;
  const Buffer from(Bytes(reinterpret_cast<uint8_t*>(&*values.begin()),
                          reinterpret_cast<uint8_t*>(values.data() + values.size())));
  const Buffer to(Bytes(4));
  const int64_t count = std::ssize(values);
  const cuvet_array in = {from.At(0), CUVET_FLOAT32, 1, &count};
  const cuvet_array out = {to.At(0), CUVET_FLOAT32};
  const int axis = 0;
  ASSERT_EQ(cuvet_reduce(CUVET_SUM, &out, &in, &axis, 1, nullptr), CUVET_SUCCESS);
  std::memcpy(values.data(), to.Read().data(), sizeof(float));
  EXPECT_EQ(values[0], 10'000'100.0f);
}

void ExpectRightSegments(Dice& dice, cuvet_op op, cuvet_type type, int64_t length, Sizes offsets) {
  constexpr cuvet_type kOffsetTypes[] = {CUVET_INT32, CUVET_INT64, CUVET_UINT32, CUVET_UINT64};
  const cuvet_type offset_type = kOffsetTypes[dice.Between(0, 3)];
  const Sizes shape = {length};
  const Sizes out_shape = {std::ssize(offsets) - 1};
  if (offset_type > CUVET_INT64) {
    for (int64_t& offset : offsets) offset = std::max<int64_t>(offset, 0);
  }

  const cuvet_type out_type = RandomOutType(dice, op, type);
  const int64_t size = BytesOf(type);
  const int64_t skipped = dice.Between(0, 40) * size;
  const View in = dice.OneIn(3) ? dice.ViewOf(shape, size, size, true)
                                : View{{size}, skipped, skipped + length * size};
  const View out = dice.ViewOf(out_shape, BytesOf(out_type), BytesOf(out_type), false);
  SCOPED_TRACE(testing::PrintToString(std::tie(op, type, out_type, shape, offsets)));
  const Bytes source = RandomElements(op, type, in.bytes, 2, dice.OneIn(4));
  const Bytes before = RandomBytes(out.bytes, 1);
  const Buffer from(source);
  const Buffer to(before);
  const Buffer bounds(PackIntegers(offsets, offset_type));
  const int64_t count = std::ssize(offsets);
  const cuvet_array in_array = ArrayOf(from, type, shape, in);
  const cuvet_array out_array = ArrayOf(to, out_type, out_shape, out);
  const cuvet_array offset_array = {bounds.At(0), offset_type, 1, &count};
  ASSERT_EQ(cuvet_reduce_segments(op, &out_array, &in_array, &offset_array, nullptr), CUVET_SUCCESS)
      << cuvet_last_error();

  std::map<int64_t, Reference> results;
  for (int64_t segment = 0; segment < out_shape[0]; ++segment) {
    Reference& result =
        results.try_emplace(out.offset + segment * out.strides[0], op, type).first->second;
    const int64_t end = std::min(offsets[segment + 1], shape[0]);
    for (int64_t i = std::max<int64_t>(offsets[segment], 0); i < end; ++i) {
      result.Add(&source[in.offset + i * in.strides[0]]);
    }
  }
  ExpectResults(results, out_type, before, to.Read());
}

Sizes RandomOffsets(Dice& dice, int64_t segments, int64_t length) {
  Sizes offsets(segments + 1);
  for (int64_t& offset : offsets) offset = dice.Between(-20, length + 20);
  return offsets;
}

TEST(Segments, AgreeWithTheReferenceAtAnyOffsets) {
  Dice dice(3);
  ForEachOpAndType(4, [&](cuvet_op op, cuvet_type type) {
    const int64_t length = dice.Between(1, dice.OneIn(2) ? 300 : 40'000);
    Sizes offsets = RandomOffsets(dice, dice.Between(1, dice.OneIn(2) ? 4 : 200), length);
    if (offsets.size() > 9 || dice.OneIn(2)) std::ranges::sort(offsets);
    ExpectRightSegments(dice, op, type, length, offsets);
  });
}

// Several blocks' worth, of which some segments overflow a window or are longer than one.
TEST(Segments, MayBeManyAndShortWithAFewLongOnes) {
  Dice dice(4);
  ForEachOpAndType(1, [&](cuvet_op op, cuvet_type type) {
    const int64_t longest = 2 << dice.Between(0, 7);
    Sizes offsets = {0};
    while (offsets.size() < 5000 && offsets.back() * BytesOf(type) < 200'000) {
      const int64_t most = dice.OneIn(1000) ? 100'000 / BytesOf(type) : longest;
      offsets.push_back(offsets.back() + dice.Between(0, most));
    }
    const int64_t length = offsets.back();
    if (dice.OneIn(3)) std::swap(offsets[dice.Between(0, 9)], offsets[offsets.size() / 2]);
    ExpectRightSegments(dice, op, type, length, offsets);
  });
}

// Out of order, the offsets can hide from the first launch that a stretch is needed.
TEST(Segments, MaySpanManyStretchesInAnyOrder) {
  Dice dice(5);
  ForEachOpAndType(1, [&](cuvet_op op, cuvet_type type) {
    const int64_t length = dice.Between(270'000, 600'000) / BytesOf(type);
    Sizes offsets = RandomOffsets(dice, dice.Between(1, 5), length);
    if (dice.OneIn(2)) std::ranges::sort(offsets);
    ExpectRightSegments(dice, op, type, length, offsets);
  });
}

TEST(Reduce, RefusesBadArgumentsAndWritesNothing) {
  const Bytes before = RandomBytes(48, 1);
  const Buffer to(before);
  const Buffer from(before);
  const Buffer pageable(before, Memory::kPageable);
  const Buffer remote(before, Memory::kOtherDevice);
  const int64_t shape[] = {3, 4};
  const int64_t zero = 0;
  const cuvet_array in = {from.At(0), CUVET_FLOAT32, 2, shape};
  const cuvet_array out = {to.At(0), CUVET_FLOAT32, 1, shape};
  const auto why = [](cuvet_status status) -> std::string {
    return status == CUVET_INVALID_ARGUMENT ? cuvet_last_error() : "not refused";
  };
  const auto sum = [&](const cuvet_array& o, const cuvet_array& i, const std::vector<int>& axes) {
    return why(
        cuvet_reduce(CUVET_SUM, &o, &i, axes.data(), static_cast<int>(axes.size()), nullptr));
  };
  EXPECT_THAT(sum(out, in, {2}), HasSubstr("axis 2 is out of range for 2 dimensions"));
  EXPECT_THAT(sum(out, in, {1, -1}), HasSubstr("axis 1 is given twice"));
  EXPECT_THAT(sum(out, in, {0}), HasSubstr("out has shape (3), but the result has (4)"));
  EXPECT_THAT(sum({to.At(0), CUVET_INT32, 1, shape}, in, {1}), HasSubstr("is float32"));
  EXPECT_THAT(sum({to.At(0), CUVET_FLOAT32, 1, shape, &zero}, in, {1}),
              HasSubstr("overlaps itself"));
  EXPECT_THAT(sum({to.At(2), CUVET_FLOAT32, 1, shape}, in, {1}), HasSubstr("out is misaligned"));
  EXPECT_THAT(sum(out, {from.At(4), CUVET_FLOAT32, 2, shape}, {1}), HasSubstr("past the end"));
  EXPECT_THAT(sum(out, {pageable.At(0), CUVET_FLOAT32, 2, shape}, {1}), HasSubstr("pageable"));
  EXPECT_THAT(sum(out, {remote.At(0), CUVET_FLOAT32, 2, shape}, {1}), HasSubstr("another device"));
  EXPECT_THAT(sum(out, {from.At(0), static_cast<cuvet_type>(kTypeCount), 2, shape}, {1}),
              HasSubstr("no cuvet_type"));
  EXPECT_THAT(sum(out, {from.At(0), CUVET_FLOAT32, 2}, {1}), HasSubstr("shape is a null pointer"));
  EXPECT_THAT(why(cuvet_reduce(CUVET_SUM, &out, nullptr, nullptr, 0, nullptr)),
              HasSubstr("in is a null"));

  const cuvet_array offsets = {from.At(0), CUVET_INT32, 1, shape};
  const auto segments = [&](const cuvet_array& i, const cuvet_array& bounds) {
    return why(cuvet_reduce_segments(CUVET_SUM, &out, &i, &bounds, nullptr));
  };
  EXPECT_THAT(segments(in, offsets), HasSubstr("must have one dimension"));
  EXPECT_THAT(segments(out, out), HasSubstr("32- or 64-bit integers"));
  EXPECT_THAT(segments(out, offsets), HasSubstr("there are 3 offsets, but 3 segments need 4"));
  EXPECT_TRUE(to.Read() == before);
}

}  // namespace
}  // namespace kernel_tests
