#include "tests/kernels/reference.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "core/kernels/plan/types.h"

namespace kernel_tests {
namespace {

using cuvet::kernels::BytesOf;
using Number = std::complex<double>;

bool IsInteger(cuvet_type type) { return type <= CUVET_UINT64; }
bool IsSigned(cuvet_type type) { return type >= CUVET_INT8 && type <= CUVET_INT64; }
bool IsComplex(cuvet_type type) { return type >= CUVET_COMPLEX64; }
bool IsNan(Number number) { return std::isnan(number.real()) || std::isnan(number.imag()); }

template <typename T>
T Get(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

template <typename T>
void Put(uint8_t* bytes, T value) {
  std::memcpy(bytes, &value, sizeof(value));
}

__int128 ReadInteger(cuvet_type type, const uint8_t* bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, BytesOf(type));
  const int64_t unused = 64 - 8 * BytesOf(type);
  return IsSigned(type) ? __int128{static_cast<int64_t>(bits << unused) >> unused} : __int128{bits};
}

Number ReadNumber(cuvet_type type, const uint8_t* bytes) {
  if (type == CUVET_FLOAT16) return static_cast<float>(Get<_Float16>(bytes));
  if (type == CUVET_BFLOAT16) return std::bit_cast<float>(Get<uint16_t>(bytes) * 0x10000u);
  if (type == CUVET_FLOAT32) return Get<float>(bytes);
  if (type == CUVET_FLOAT64) return Get<double>(bytes);
  return type == CUVET_COMPLEX64 ? Number(Get<std::complex<float>>(bytes)) : Get<Number>(bytes);
}

void WriteNumber(cuvet_type type, uint8_t* bytes, Number number) {
  const auto single = static_cast<float>(number.real());
  if (type == CUVET_FLOAT16) return Put(bytes, static_cast<_Float16>(single));
  if (type == CUVET_FLOAT32) return Put(bytes, single);
  if (type == CUVET_FLOAT64) return Put(bytes, number.real());
  if (type == CUVET_COMPLEX64) return Put(bytes, std::complex<float>(number));
  if (type == CUVET_COMPLEX128) return Put(bytes, number);
  int exponent = 0;
  const float rounded = std::nearbyint(std::frexp(single, &exponent) * 256) / 256;
  Put<uint16_t>(bytes, std::bit_cast<uint32_t>(std::ldexp(rounded, exponent)) >> 16);
}

}  // namespace

Bytes RandomElements(cuvet_op op, cuvet_type type, int64_t bytes, uint64_t seed, bool has_nan) {
  Bytes elements = RandomBytes(bytes, seed);
  const int64_t size = BytesOf(type);
  for (int64_t at = 0; at + size <= bytes; at += size) {
    uint8_t* element = &elements[at];
    if (type == CUVET_BOOL) {
      *element = (*element == 0) == (op == CUVET_SUM || op == CUVET_MAX) ? 1 : 0;
    } else if (IsInteger(type)) {
      if (op == CUVET_PROD) *element |= 1;  // Even factors would soon leave nothing.
    } else {
      constexpr Number kFactors[] = {1, -1, {0, 1}, {0, -1}};
      const auto bits = Get<int16_t>(element);
      const Number number = op == CUVET_PROD  ? kFactors[bits & (IsComplex(type) ? 3 : 1)]
                            : op == CUVET_SUM ? Number(bits % 9, bits % 7)
                                              : Number(bits >> 2, bits & 3);
      WriteNumber(type, element, has_nan && bits % 1024 == 0 ? std::nan("") : number);
    }
  }
  return elements;
}

Bytes PackIntegers(std::span<const int64_t> values, cuvet_type type) {
  const size_t width = BytesOf(type);
  Bytes packed(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(&packed[i * width], &values[i], width);
  return packed;
}

Reference::Reference(cuvet_op op, cuvet_type type) : op_(op), type_(type) {
  const __int128 values = __int128{1}
                          << (type == CUVET_BOOL ? 1 : 8 * std::min<int64_t>(BytesOf(type), 8));
  const __int128 least = IsSigned(type) ? -values / 2 : 0;
  const __int128 integers[] = {0, 1, least + values - 1, least};
  const double numbers[] = {0, 1, HUGE_VAL, -HUGE_VAL};
  integer_ = integers[op];
  number_ = {numbers[op], IsComplex(type) && op >= CUVET_MIN ? numbers[op] : 0};
}

void Reference::Add(const uint8_t* element) {
  if (IsInteger(type_)) {
    const __int128 value = ReadInteger(type_, element);
    if (op_ == CUVET_SUM) integer_ += value;
    if (op_ == CUVET_PROD)
      integer_ = static_cast<uint64_t>(integer_) * static_cast<uint64_t>(value);
    if (op_ == CUVET_MIN) integer_ = std::min(integer_, value);
    if (op_ == CUVET_MAX) integer_ = std::max(integer_, value);
    return;
  }
  const Number value = ReadNumber(type_, element);
  const auto key = [](Number number) { return std::pair(number.real(), number.imag()); };
  if (op_ == CUVET_SUM) {
    number_ += value;
  } else if (op_ == CUVET_PROD) {
    number_ *= value;
  } else if (IsNan(value) ||
             (op_ == CUVET_MIN ? key(value) < key(number_) : key(value) > key(number_))) {
    number_ = value;
  }
}

bool Reference::Accept(cuvet_type type, const uint8_t* result, uint8_t* expected) const {
  std::memcpy(expected, result, BytesOf(type));
  if (IsInteger(type)) return std::memcmp(&integer_, result, BytesOf(type)) == 0;
  uint8_t rounded[sizeof(Number)];
  WriteNumber(type, rounded, number_);
  const Number got = ReadNumber(type, result);
  return IsNan(number_) ? IsNan(got) : got == ReadNumber(type, rounded);
}

}  // namespace kernel_tests
