// Seeded shapes and strides.

#ifndef TESTS_KERNELS_RANDOM_VIEW_H_
#define TESTS_KERNELS_RANDOM_VIEW_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace kernel_tests {

using Sizes = std::vector<int64_t>;

// Strides and the offset of the first element, in a buffer of `bytes` that has none to spare.
struct View {
  Sizes strides;
  int64_t offset = 0;
  int64_t bytes = 0;
};

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t Between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % (most - least + 1));
  }
  bool OneIn(int chances) { return Between(1, chances) == 1; }

  // Has about `count` elements, shared unevenly, often in powers of two.
  Sizes Shape(int rank, double count) {
    Sizes shape(rank);
    for (int axis = 0; axis < rank; ++axis) {
      const double share = axis + 1 == rank ? 1 : static_cast<double>(Between(0, 70)) / 100;
      const double size = std::pow(std::max(count, 1.0), share);
      shape[axis] = std::llround(OneIn(3) ? std::exp2(std::round(std::log2(size))) : size);
      count /= static_cast<double>(shape[axis]);
    }
    std::ranges::shuffle(shape, engine_);
    return shape;
  }

  // A packed array, perhaps transposed, sliced, stepped, reversed or repeated along some axes.
  View ViewOf(const Sizes& shape, int64_t element_bytes, int64_t alignment, bool may_repeat) {
    std::vector<size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (OneIn(2)) std::ranges::shuffle(order, engine_);
    View view = {Sizes(shape.size()), OneIn(2) ? 0 : alignment * Between(0, 16)};
    view.bytes = view.offset + element_bytes;
    int64_t stride = element_bytes;
    const int chances = 4 + 2 * static_cast<int>(shape.size());
    for (const size_t axis : order) {
      if (may_repeat && OneIn(2 * chances)) continue;
      if (OneIn(chances)) stride *= Between(2, 3);
      if (OneIn(chances / 2)) stride += alignment * Between(1, OneIn(2) ? 3 : 40);
      const int64_t reach = (shape[axis] - 1) * stride;
      view.strides[axis] = OneIn(chances) ? -stride : stride;
      if (view.strides[axis] < 0) view.offset += reach;
      view.bytes += reach;
      stride *= shape[axis];
    }
    return view;
  }

 private:
  std::mt19937_64 engine_;
};

// Calls `visit` with the offsets of each element in two views, in C order.
template <typename Visit>
void ForEachElement(const Sizes& shape, const View& a, const View& b, Visit visit) {
  const auto walk = [&](auto& self, size_t axis, int64_t in_a, int64_t in_b) -> void {
    if (axis == shape.size()) return visit(in_a, in_b);
    const int64_t size = shape[axis];
    const int64_t a_stride = a.strides[axis];
    const int64_t b_stride = b.strides[axis];
    for (int64_t i = 0; i < size; ++i)
      self(self, axis + 1, in_a + i * a_stride, in_b + i * b_stride);
  };
  walk(walk, 0, a.offset, b.offset);
}

}  // namespace kernel_tests

#endif  // TESTS_KERNELS_RANDOM_VIEW_H_
