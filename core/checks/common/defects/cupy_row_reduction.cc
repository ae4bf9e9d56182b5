// CuPy 13.6 hands a reduction over contiguous rows to CUB, with row offsets that it computes in an
// int. They wrap from 2^31 elements on.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/defects/known_defects.h"

namespace cuvet {
namespace {

enum Parameter : size_t { kIn, kOut, kBegin, kEnd, kRows, kFunctor, kInit, kParameterCount };

// The type of the row offsets. It holds two ints: the row length, and the index of the first row.
constexpr std::string_view kOffsetIterator =
    "TransformInputIterator<int,_arange,CountingInputIterator<int,long>,long>";

// The bit pattern of each cuvet_op's identity value, in the order of that enum.
using Identities = std::array<uint64_t, 4>;

template <typename Scalar, typename Bits>
constexpr Identities IdentitiesOf() {
  using Limits = std::numeric_limits<Scalar>;
  const auto bits = [](Scalar value) -> uint64_t { return std::bit_cast<Bits>(value); };
  if constexpr (Limits::has_infinity) {
    return {0, bits(1), bits(Limits::infinity()), bits(-Limits::infinity())};
  } else {
    return {0, 1, bits(Limits::max()), bits(Limits::min())};
  }
}

struct Element {
  std::string_view name;
  cuvet_type type;
  size_t bytes;
  Identities identities;  // For a complex type, those of its real part.

  bool is_complex() const { return type == CUVET_COMPLEX64 || type == CUVET_COMPLEX128; }
};

constexpr Element kElements[] = {
    {"bool", CUVET_BOOL, 1, {0, 1, 1, 0}},
    {"signed char", CUVET_INT8, 1, IdentitiesOf<int8_t, uint8_t>()},
    {"short", CUVET_INT16, 2, IdentitiesOf<int16_t, uint16_t>()},
    {"int", CUVET_INT32, 4, IdentitiesOf<int32_t, uint32_t>()},
    {"long", CUVET_INT64, 8, IdentitiesOf<int64_t, uint64_t>()},
    {"unsigned char", CUVET_UINT8, 1, IdentitiesOf<uint8_t, uint8_t>()},
    {"unsigned short", CUVET_UINT16, 2, IdentitiesOf<uint16_t, uint16_t>()},
    {"unsigned int", CUVET_UINT32, 4, IdentitiesOf<uint32_t, uint32_t>()},
    {"unsigned long", CUVET_UINT64, 8, IdentitiesOf<uint64_t, uint64_t>()},
    {"__half", CUVET_FLOAT16, 2, {0, 0x3c00, 0x7c00, 0xfc00}},
    {"float", CUVET_FLOAT32, 4, IdentitiesOf<float, uint32_t>()},
    {"double", CUVET_FLOAT64, 8, IdentitiesOf<double, uint64_t>()},
    {"complex<float>", CUVET_COMPLEX64, 8, IdentitiesOf<float, uint32_t>()},
    {"complex<double>", CUVET_COMPLEX128, 16, IdentitiesOf<double, uint64_t>()},
};

// Drops namespaces, which name the architectures of a build, and the demangler's optional spaces.
std::string StablePart(std::string_view type) {
  const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  std::string kept;
  for (size_t at = 0; at < type.size(); ++at) {
    const bool follows_word = !kept.empty() && is_in_word(kept.back());
    if (follows_word && type.substr(at).starts_with("::")) {
      while (!kept.empty() && is_in_word(kept.back())) kept.pop_back();
      ++at;
    } else if (type[at] != ' ' || follows_word) {
      kept += type[at];
    }
  }
  return kept;
}

std::optional<cuvet_op> OpOf(std::string_view functor, std::string_view element) {
  if (functor == "plus<void>") return CUVET_SUM;
  if (functor == "multiplies<void>") return CUVET_PROD;
  for (const auto& [stem, op] : {std::pair("min", CUVET_MIN), std::pair("max", CUVET_MAX)}) {
    if (functor == absl::StrCat(stem, "imum<void>") ||
        functor == absl::StrCat("nan_handling_", stem, "<", element, ">") ||
        functor == absl::StrCat("select_", stem, "<", element, ">::type")) {
      return op;
    }
  }
  return std::nullopt;
}

struct Reduction {
  const Element& element;
  cuvet_op op;
};

std::optional<Reduction> ReductionOf(const Kernel& kernel) {
  const std::string_view head = std::string_view(kernel.name).substr(0, kernel.name.find('<'));
  if (!head.starts_with("cub::") || !head.ends_with("::DeviceSegmentedReduceKernel") ||
      kernel.types.size() != kParameterCount) {
    return std::nullopt;
  }
  const auto type = [&](Parameter parameter) { return StablePart(kernel.types[parameter]); };
  const std::string name = type(kInit);
  const auto* element = std::ranges::find(kElements, name, &Element::name);
  const std::optional<cuvet_op> op = OpOf(type(kFunctor), name);
  if (element == std::end(kElements) || !op || type(kIn) != name + "*" || type(kOut) != type(kIn) ||
      type(kBegin) != kOffsetIterator || type(kEnd) != kOffsetIterator || type(kRows) != "int") {
    return std::nullopt;
  }
  const size_t sizes[kParameterCount] = {8, 8, 8, 8, 4, 1, element->bytes};
  if (!std::ranges::equal(kernel.parameters, sizes, {}, &KernelDescription::Parameter::size)) {
    return std::nullopt;
  }
  return Reduction{*element, *op};
}

struct Rows {
  int64_t count;
  int64_t length;
};

// The rows' shape. Empty unless the launch reduces adjacent rows from row 0, one block per row.
std::optional<Rows> RowsOf(const Launch& launch, const Kernel& kernel) {
  const auto read = [&](Parameter parameter, size_t field) {
    return static_cast<int32_t>(kernel.Read(launch, parameter, field * sizeof(int), sizeof(int)));
  };
  const Rows rows = {read(kRows, 0), read(kBegin, 0)};
  const bool are_adjacent =
      read(kBegin, 1) == 0 && read(kEnd, 0) == rows.length && read(kEnd, 1) == 1;
  if (!are_adjacent || rows.count <= 0 || rows.length <= 0 ||
      launch.grid != Dim{static_cast<unsigned>(rows.count)}) {
    return std::nullopt;
  }
  return rows;
}

bool StartsFromIdentity(const Launch& launch, const Kernel& kernel, const Reduction& reduction) {
  const auto& [element, op] = reduction;
  const uint64_t identity = element.identities[op];
  if (!element.is_complex()) return kernel.Read(launch, kInit, 0, element.bytes) == identity;
  const size_t part = element.bytes / 2;
  return kernel.Read(launch, kInit, 0, part) == identity &&
         kernel.Read(launch, kInit, part, part) == (op == CUVET_PROD ? 0 : identity);
}

bool IsRowReduction(const Kernel& kernel) { return ReductionOf(kernel).has_value(); }

std::optional<Finding> CheckRowOffsets(const Launch& launch, const Kernel& kernel) {
  const std::optional<Rows> rows = RowsOf(launch, kernel);
  if (!rows || rows->count * rows->length <= INT32_MAX) return std::nullopt;
  return Finding{
      .rule = Rule::kKnownDefect,
      .message = "row offsets that overflow a 32-bit int",
      .detail = absl::StrCat(Counted(rows->count, "row"), " x ", Counted(rows->length, "element"),
                             " = ", Grouped(rows->count * rows->length), ", over the limit of ",
                             Grouped(INT32_MAX), "; the kernel faults or gives wrong results"),
      .hint = "this is a defect of CuPy 13.6: upgrade to CuPy 14, or run with repair=1"};
}

std::optional<kernels::ReduceRequest> IntendedReduction(const Launch& launch,
                                                        const Kernel& kernel) {
  const std::optional<Reduction> reduction = ReductionOf(kernel);
  const std::optional<Rows> rows = RowsOf(launch, kernel);
  if (!reduction || !rows || !StartsFromIdentity(launch, kernel, *reduction)) return std::nullopt;
  const cuvet_type type = reduction->element.type;
  const auto bytes = static_cast<int64_t>(reduction->element.bytes);
  cuvet_op op = reduction->op;
  // Stored as a bool, a sum says whether any element is true, and a product whether all are.
  if (type == CUVET_BOOL && op == CUVET_SUM) op = CUVET_MAX;
  if (type == CUVET_BOOL && op == CUVET_PROD) op = CUVET_MIN;
  const auto address = [&](Parameter array) { return kernel.Read(launch, array, 0, 8); };
  return kernels::ReduceRequest{
      .op = op,
      .out = {address(kOut), type, {rows->count}, {bytes}},
      .in = {address(kIn), type, {rows->count, rows->length}, {rows->length * bytes, bytes}},
      .axes = {1}};
}

}  // namespace

constexpr KnownDefect kCupyRowReduction = {IsRowReduction, CheckRowOffsets, IntendedReduction};

}  // namespace cuvet
