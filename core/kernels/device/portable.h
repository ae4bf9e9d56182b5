// The few instructions that the kernels need by name, each with a twin in plain C++.
//
// A kernel is a template over its Block, which is CudaBlock on the GPU. Tests supply one that runs
// the same code on the CPU, a thread at a time. So all that differs between threads happens inside
// Block::Each, and what a thread keeps from one Each to the next is a Block::Private.
#ifndef CUVET_CORE_KERNELS_DEVICE_PORTABLE_H_
#define CUVET_CORE_KERNELS_DEVICE_PORTABLE_H_

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define CUVET_DEVICE __device__ __forceinline__
#define CUVET_UNROLL _Pragma("unroll")
#define CUVET_KEEP_ROLLED _Pragma("unroll 1")
#else
#define CUVET_DEVICE inline
#define CUVET_UNROLL
#define CUVET_KEEP_ROLLED
#endif

namespace cuvet::kernels {

template <typename To, typename From>
CUVET_DEVICE To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(to));
  return to;
}

template <typename T>
CUVET_DEVICE T Least(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
CUVET_DEVICE T Greatest(T a, T b) {
  return a < b ? b : a;
}

CUVET_DEVICE uint32_t MultiplyHigh(uint32_t a, uint32_t b) {
#ifdef __CUDACC__
  return __umulhi(a, b);
#else
  return static_cast<uint32_t>(uint64_t{a} * b >> 32);
#endif
}

CUVET_DEVICE uint64_t MultiplyHigh(uint64_t a, uint64_t b) {
#ifdef __CUDACC__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>(static_cast<unsigned __int128>(a) * b >> 64);
#endif
}

// A word with its first `bits` set, of which there may be any number.
CUVET_DEVICE uint32_t FirstBits(int32_t bits) {
#ifdef __CUDACC__
  return __funnelshift_lc(~0u, 0, Greatest(bits, 0));
#else
  return static_cast<uint32_t>((uint64_t{1} << Least(Greatest(bits, 0), 32)) - 1);
#endif
}

// The word that starts `bits % 32` bits into `low`, and goes on into `high`.
CUVET_DEVICE uint32_t FunnelShift(uint32_t low, uint32_t high, uint32_t bits) {
#ifdef __CUDACC__
  return __funnelshift_r(low, high, bits);
#else
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> bits % 32);
#endif
}

// Moves byte i to place i ^ flip.
CUVET_DEVICE uint32_t FlipBytes(uint32_t word, uint32_t flip) {
#ifdef __CUDACC__
  return __byte_perm(word, 0, 0x3210 ^ (0x1111 * flip));
#else
  uint32_t flipped = 0;
  for (uint32_t i = 0; i < 4; ++i) flipped |= (word >> 8 * i & 0xff) << 8 * (i ^ flip);
  return flipped;
#endif
}

// Adds the word's bytes, which are signed if `Int` is.
template <typename Int>
CUVET_DEVICE Int AddBytes(Int sum, uint32_t word) {
#ifdef __CUDACC__
  return __dp4a(static_cast<Int>(word), Int{0x01010101}, sum);
#else
  using Byte = std::conditional_t<std::is_signed_v<Int>, int8_t, uint8_t>;
  for (int i = 0; i < 4; ++i) sum += static_cast<Byte>(word >> 8 * i);
  return sum;
#endif
}

// The lesser or the greater, or NaN if either is.
template <bool kIsLeast>
CUVET_DEVICE float Extreme(float a, float b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kIsLeast) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  if constexpr (!kIsLeast) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return (kIsLeast ? a < b : a > b) || a != a ? a : b;
#endif
}

CUVET_DEVICE float HalfToFloat(uint16_t bits) {
#ifdef __CUDACC__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  return static_cast<float>(BitCast<_Float16>(bits));
#endif
}

CUVET_DEVICE uint16_t FloatToHalf(float value) {
#ifdef __CUDACC__
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  return BitCast<uint16_t>(static_cast<_Float16>(value));
#endif
}

// Extreme for both halves of two words, which hold float16 or else bfloat16.
template <bool kIsLeast, bool kIsFloat16>
CUVET_DEVICE uint32_t ExtremeOfPairs(uint32_t a, uint32_t b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kIsLeast && kIsFloat16) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!kIsLeast && kIsFloat16) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (kIsLeast && !kIsFloat16) asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (!kIsLeast && !kIsFloat16) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  const auto value = [](uint16_t bits) {
    return kIsFloat16 ? HalfToFloat(bits) : BitCast<float>(uint32_t{bits} << 16);
  };
  const auto best = [&](uint16_t x, uint16_t y) -> uint32_t {
    const float number = value(x);
    return (kIsLeast ? number < value(y) : number > value(y)) || number != number ? x : y;
  };
  return best(a >> 16, b >> 16) << 16 | best(a, b);
#endif
}

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_DEVICE_PORTABLE_H_
