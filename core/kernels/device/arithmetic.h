// The element types, and what each operation does with them.
#ifndef CUVET_CORE_KERNELS_DEVICE_ARITHMETIC_H_
#define CUVET_CORE_KERNELS_DEVICE_ARITHMETIC_H_

#include <cmath>
#include <type_traits>

#include "core/kernels/device/arguments.h"
#include "cuvet/kernels.h"

namespace cuvet::kernels {

struct Half {
  uint16_t bits;
};

struct BFloat {
  uint16_t bits;
};

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;
};

// A double, and what rounding has taken from it.
struct alignas(16) Compensated {
  double value;
  double error;
};

template <typename T>
inline constexpr bool kIsHalf = std::is_same_v<T, Half> || std::is_same_v<T, BFloat>;
template <typename T>
inline constexpr bool kIsComplex = requires(T value) { value.im; };

template <typename To, typename From>
CUVET_DEVICE To Convert(From from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (std::is_same_v<To, Compensated>) {
    return {from, -0.0};
  } else if constexpr (std::is_same_v<From, Compensated>) {
    // Once the value is infinite the error is NaN, and a zero must keep its sign.
    const bool has_error = from.error != 0 && std::isfinite(from.error);
    return Convert<To>(has_error ? from.value + from.error : from.value);
  } else if constexpr (std::is_same_v<From, Half>) {
    return HalfToFloat(from.bits);
  } else if constexpr (std::is_same_v<From, BFloat>) {
    return BitCast<float>(uint32_t{from.bits} << 16);
  } else if constexpr (std::is_same_v<To, Half>) {
    return {FloatToHalf(static_cast<float>(from))};
  } else if constexpr (std::is_same_v<To, BFloat>) {
    const auto bits = BitCast<uint32_t>(static_cast<float>(from));
    const uint32_t rounded_to_even = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return {static_cast<uint16_t>(std::isnan(from) ? 0x7fff : rounded_to_even)};
  } else if constexpr (kIsComplex<To>) {
    return {Convert<decltype(To::re)>(from.re), Convert<decltype(To::re)>(from.im)};
  } else {
    return static_cast<To>(from);
  }
}

template <cuvet_op kOp, typename T>
CUVET_DEVICE T Identity() {
  constexpr bool kIsExtreme = kOp == CUVET_MIN || kOp == CUVET_MAX;
  if constexpr (kIsComplex<T>) {
    const auto re = Identity<kOp, decltype(T::re)>();
    return {re, kIsExtreme ? re : 0};
  } else if constexpr (kIsHalf<T>) {
    return Convert<T>(Identity<kOp, float>());
  } else if constexpr (!kIsExtreme) {
    return kOp == CUVET_SUM ? 0 : 1;
  } else if constexpr (std::is_floating_point_v<T>) {
    return kOp == CUVET_MIN ? __builtin_huge_valf() : -__builtin_huge_valf();
  } else {
    constexpr uint64_t kLeast = std::is_signed_v<T> ? uint64_t{1} << (8 * sizeof(T) - 1) : 0;
    return static_cast<T>(kOp == CUVET_MAX ? kLeast : ~kLeast);
  }
}

// As in NumPy, NaN wins, and complex numbers are ordered by their real parts first.
template <cuvet_op kOp, typename T>
CUVET_DEVICE bool Beats(T a, T b) {
  if constexpr (kIsComplex<T>) {
    if (std::isnan(a.re) || std::isnan(a.im)) return true;
    if (std::isnan(b.re) || std::isnan(b.im)) return false;
    return a.re == b.re ? Beats<kOp>(a.im, b.im) : Beats<kOp>(a.re, b.re);
  } else if constexpr (std::is_floating_point_v<T>) {
    return (kOp == CUVET_MIN ? a < b : a > b) || std::isnan(a);
  } else {
    return kOp == CUVET_MIN ? a < b : a > b;
  }
}

template <cuvet_op kOp, typename T>
CUVET_DEVICE T Combine(T a, T b) {
  if constexpr (kOp >= CUVET_MIN && std::is_same_v<T, float>) {
    return Extreme < kOp == CUVET_MIN > (a, b);
  } else if constexpr (kOp >= CUVET_MIN && kIsComplex<T>) {
    // By member, or nvcc 12.9 may never finish.
    const bool takes_a = Beats<kOp>(a, b);
    return {takes_a ? a.re : b.re, takes_a ? a.im : b.im};
  } else if constexpr (kOp >= CUVET_MIN) {
    return Beats<kOp>(a, b) ? a : b;
  } else if constexpr (std::is_same_v<T, Compensated> && kOp == CUVET_SUM) {
    const double sum = a.value + b.value;
    const double from_b = sum - a.value;
    return {sum, (a.value - (sum - from_b)) + (b.value - from_b) + (a.error + b.error)};
  } else if constexpr (std::is_same_v<T, Compensated>) {
    const double product = a.value * b.value;
    return {product, fma(a.value, b.value, -product) + (a.value * b.error + a.error * b.value)};
  } else if constexpr (!kIsComplex<T>) {
    return kOp == CUVET_SUM ? a + b : a * b;
  } else if constexpr (kOp == CUVET_SUM) {
    return {a.re + b.re, a.im + b.im};
  } else {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
}

// One operation on one type. Values widen as more elements go into them, from Few through Local to
// Total, since wide arithmetic is slow. Sums and products of float are made in double, and those of
// double carry their error, so that a pass rounds them about once; those of integers wrap, which
// makes the sign immaterial at 64 bits.
template <cuvet_op kOperation, typename Element>
struct Reduction {
  static constexpr cuvet_op kOp = kOperation;
  static constexpr bool kIsExtreme = kOp == CUVET_MIN || kOp == CUVET_MAX;
  static constexpr bool kIsInteger = std::is_integral_v<Element>;
  static constexpr bool kIsNarrow = sizeof(Element) < sizeof(uint32_t);

  template <bool kIf, typename Then, typename Else>
  using If = std::conditional_t<kIf, Then, Else>;
  using Register = If<kIsInteger, If<std::is_signed_v<Element>, int32_t, uint32_t>, float>;
  using Widest = If<kIsInteger, uint64_t, If<kIsComplex<Element>, Complex<double>, double>>;

  using In = Element;
  using Exact = If<std::is_same_v<In, double>, Compensated, Widest>;
  using Few = If<kIsNarrow, Register, If<kIsExtreme, In, Exact>>;  // A word of elements, or two.
  using Local = If<kIsInteger && kOp == CUVET_PROD, Widest, Few>;  // A tile of them.
  using Total = If<kIsInteger && !kIsExtreme, Widest, Few>;
  // What one pass leaves for the next.
  using Partial = If<kIsExtreme, In, If<kIsHalf<In>, float, Widest>>;
  using Result = If<kIsInteger, Partial, In>;

  static constexpr uint32_t kWorkersPerThread = kWorkersPerThreadFor<sizeof(In)>;
  static constexpr uint32_t kPerChunk = kChunkBytes / sizeof(In);
  struct Elements {
    In at[kPerChunk];
  };

  // The result of no elements.
  template <typename T>
  static CUVET_DEVICE T Empty() {
    return Convert<T>(Identity<kOp, Partial>());
  }

  template <typename T, typename Other>
  static CUVET_DEVICE void Add(T& value, Other other) {
    value = Combine<kOp>(value, Convert<T>(other));
  }

  static CUVET_DEVICE void AddTwo(Local& local, In a, In b) {
    Add(local, Combine<kOp>(Convert<Few>(a), Convert<Few>(b)));
  }

  // Adds words of narrow elements.
  template <size_t kCount>
  static CUVET_DEVICE void AddWords(Local& local, const uint32_t (&words)[kCount]) {
    if constexpr (kIsExtreme && kIsInteger) {
      // Words compare as their top elements do, so the others need not be cleared.
      constexpr uint32_t kBelowTop = 32 - 8 * sizeof(In);
      auto best = static_cast<Few>(static_cast<uint32_t>(local) << kBelowTop);
      CUVET_UNROLL
      for (const uint32_t word : words) {
        CUVET_UNROLL
        for (uint32_t up = 0; up <= kBelowTop; up += 8 * sizeof(In)) Add(best, word << up);
      }
      local = best >> kBelowTop;
    } else if constexpr (kIsExtreme) {
      uint32_t best = words[0];
      CUVET_UNROLL
      for (size_t i = 1; i < kCount; ++i) {
        best = ExtremeOfPairs < kOp == CUVET_MIN, std::is_same_v < In, Half >> (best, words[i]);
      }
      AddWord(local, best);
    } else {
      CUVET_UNROLL
      for (const uint32_t word : words) AddWord(local, word);
    }
  }

  static CUVET_DEVICE void AddChunk(Local& local, const Chunk& chunk) {
    if constexpr (kIsNarrow) {
      AddWords(local, chunk.word);
    } else {
      const auto elements = BitCast<Elements>(chunk);
      if constexpr (kPerChunk == 1) Add(local, elements.at[0]);
      CUVET_UNROLL
      for (uint32_t i = 1; i < kPerChunk; i += 2) AddTwo(local, elements.at[i - 1], elements.at[i]);
    }
  }

  // Outside `mask`, replaces word `index` of a chunk with elements that change nothing.
  static CUVET_DEVICE uint32_t Masked(uint32_t word, uint32_t mask, int index) {
    Elements neutral;
    CUVET_UNROLL
    for (In& element : neutral.at) element = Identity<kOp, In>();
    return (word & mask) | (BitCast<Chunk>(neutral).word[index] & ~mask);
  }

  template <typename Block>
  static CUVET_DEVICE void Store(Block& block, uint64_t address, cuvet_type type, Total total) {
    // Only the widest kernels, which make the last pass for all the others, meet every type.
    constexpr bool kMayFinishOthers = std::is_same_v<In, Widest> || std::is_same_v<In, float>;
    if constexpr (kIsExtreme) {
      if constexpr (std::is_same_v<In, uint8_t>) {
        if (type == CUVET_BOOL) total &= 1;  // The minimum of nothing is true, not 255.
      }
      block.Store(address, Convert<In>(total));
    } else if constexpr (kIsComplex<In>) {
      if (type == CUVET_COMPLEX64) return block.Store(address, Convert<Complex<float>>(total));
      block.Store(address, total);
    } else if constexpr (!kMayFinishOthers) {
      const bool is_wide = type == CUVET_INT64 || type == CUVET_UINT64 || type == CUVET_FLOAT32;
      if (is_wide) return block.Store(address, total);
      block.Store(address, Convert<In>(total));
    } else if constexpr (kIsInteger) {
      const auto is = [&](cuvet_type a, cuvet_type b) { return type == a || type == b; };
      if (is(CUVET_INT8, CUVET_UINT8)) return block.Store(address, Convert<uint8_t>(total));
      if (is(CUVET_INT16, CUVET_UINT16)) return block.Store(address, Convert<uint16_t>(total));
      if (is(CUVET_INT32, CUVET_UINT32)) return block.Store(address, Convert<uint32_t>(total));
      block.Store(address, total);
    } else {
      const auto rounded = Convert<double>(total);
      if (type == CUVET_FLOAT32) return block.Store(address, Convert<float>(rounded));
      if (type == CUVET_FLOAT64) return block.Store(address, rounded);
      if (type == CUVET_FLOAT16) return block.Store(address, Convert<Half>(rounded));
      block.Store(address, Convert<BFloat>(rounded));
    }
  }

 private:
  static CUVET_DEVICE void AddWord(Local& local, uint32_t word) {
    if constexpr (sizeof(In) == 2) {
      AddTwo(local, BitCast<In>(static_cast<uint16_t>(word)),
             BitCast<In>(static_cast<uint16_t>(word >> 16)));
    } else if constexpr (kOp == CUVET_SUM) {
      local = AddBytes(local, word);
    } else {
      const auto byte = [&](int i) { return Convert<Few>(static_cast<In>(word >> 8 * i)); };
      Add(local, byte(0) * byte(1) * (byte(2) * byte(3)));
    }
  }
};

// Combines `rows` rows of totals at the start of the image into the first. The order is fixed, so
// the result is the same in every run.
template <typename R, typename Block>
CUVET_DEVICE void CombineRows(Block& block, uint32_t rows, uint32_t row_length) {
  using Total = typename R::Total;
  constexpr uint32_t kFanIn = 8;
  block.Sync();
  CUVET_KEEP_ROLLED
  while (rows > 1) {
    const uint32_t kept = (rows + kFanIn - 1) / kFanIn;
    const uint32_t distance = kept * row_length * sizeof(Total);
    const uint32_t end = rows * row_length * sizeof(Total);
    block.Each([&](uint32_t thread) {
      CUVET_KEEP_ROLLED
      for (uint32_t at = thread * sizeof(Total); at < distance; at += kThreads * sizeof(Total)) {
        auto total = block.template Image<Total>(at);
        CUVET_KEEP_ROLLED
        for (uint32_t other = at + distance; other < end; other += distance) {
          total = Combine<R::kOp>(total, block.template Image<Total>(other));
        }
        block.SetImage(at, total);
      }
    });
    block.Sync();
    rows = kept;
  }
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_ARITHMETIC_H_
