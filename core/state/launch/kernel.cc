#include "core/state/launch/kernel.h"

#include <algorithm>
#include <bit>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

using Role = ArgumentWord::Role;

struct Scalar {
  std::string_view name;
  size_t bytes;
};

constexpr Scalar kScalars[] = {
    {"short", 2},         {"unsigned short", 2}, {"__half", 2},
    {"__nv_bfloat16", 2}, {"c10::Half", 2},      {"c10::BFloat16", 2},
    {"int", 4},           {"unsigned int", 4},   {"float", 4},
    {"__half2", 4},       {"__nv_bfloat162", 4}, {"long", 8},
    {"unsigned long", 8}, {"long long", 8},      {"unsigned long long", 8},
    {"double", 8},        {"__int128", 16},      {"unsigned __int128", 16},
};

// The element types of CUDA's vectors, such as float4 and ushort2.
constexpr Scalar kVectorElements[] = {
    {"char", 1},  {"uchar", 1}, {"short", 2}, {"ushort", 2},   {"int", 4},       {"uint", 4},
    {"float", 4}, {"long", 8},  {"ulong", 8}, {"longlong", 8}, {"ulonglong", 8}, {"double", 8},
};

std::string_view Unqualified(std::string_view type) {
  while (absl::ConsumeSuffix(&type, " const") || absl::ConsumeSuffix(&type, " volatile") ||
         absl::ConsumeSuffix(&type, " restrict")) {
  }
  return type;
}

bool IsPointer(std::string_view type) { return Unqualified(type).ends_with('*'); }

size_t SizeOf(std::string_view name, std::span<const Scalar> scalars) {
  const auto scalar = std::ranges::find(scalars, name, &Scalar::name);
  return scalar != scalars.end() ? scalar->bytes : 0;
}

// The alignment of a type, or 1 where its name does not tell, as for the program's own structs.
size_t AlignmentOf(std::string_view type) {
  type = Unqualified(type);
  if (IsPointer(type)) return sizeof(Address);
  if (const size_t bytes = SizeOf(type, kScalars)) return bytes;
  if (absl::ConsumeSuffix(&type, "4_32a")) return SizeOf(type, kVectorElements) == 8 ? 32 : 1;
  absl::ConsumeSuffix(&type, "_16a");
  if (type.empty() || type.back() < '1' || type.back() > '4') return 1;
  const size_t lanes = type.back() == '3' ? 1 : type.back() - '0';
  type.remove_suffix(1);
  return std::clamp<size_t>(SizeOf(type, kVectorElements) * lanes, 1, 16);
}

size_t PointeeAlignment(std::string_view pointer) {
  pointer = Unqualified(pointer);
  pointer.remove_suffix(1);
  return AlignmentOf(pointer);
}

std::vector<std::string> SplitTypes(std::string_view list) {
  std::vector<std::string> types;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= list.size(); ++at) {
    const char next = at < list.size() ? list[at] : ',';
    depth += BracketStep(next);
    if (depth != 0 || next != ',') continue;
    // An empty parameter pack leaves an empty place.
    const std::string_view type = absl::StripAsciiWhitespace(list.substr(start, at - start));
    if (!type.empty()) types.emplace_back(type);
    start = at + 1;
  }
  return types;
}

// Whether the names can be trusted to line up with what the driver reports. They do not where a
// compiler adds a parameter of its own, as Julia's does.
bool Agree(const std::vector<std::string>& types,
           const std::vector<KernelDescription::Parameter>& parameters) {
  return std::ranges::equal(types, parameters, [](const auto& type, const auto& parameter) {
    return !IsPointer(type) || parameter.size == sizeof(Address);
  });
}

// Numba passes each array as several parameters. Returns what the user would call each parameter,
// or nothing if the kernel is not of that form.
std::vector<std::string> NameNumbaParameters(const std::string& symbol, size_t count) {
  std::vector<std::string> names;
  int number = 0;
  for (const std::string& type : SplitTypes(ParameterList(Demangle(symbol.c_str())))) {
    const std::string argument = absl::StrCat("argument ", ++number);
    // "Array<float, 2, C, mutable, aligned>"
    const std::vector<std::string> parts =
        type.starts_with("Array<") ? SplitTypes(type.substr(6)) : std::vector<std::string>();
    uint32_t rank = 0;
    if (parts.size() < 2 || !absl::SimpleAtoi(parts[1], &rank) || rank > count) {
      names.push_back(argument);
      continue;
    }
    for (const char* member : {"'s meminfo", "'s parent", "'s size", "'s itemsize", ""})
      names.push_back(argument + member);
    for (const char* member : {"'s shape[", "'s strides["}) {
      for (uint32_t axis = 0; axis < rank; ++axis)
        names.push_back(absl::StrCat(argument, member, axis, "]"));
    }
  }
  return names.size() == count ? names : std::vector<std::string>();
}

std::optional<Role> RoleOf(std::string_view type, size_t size, size_t largest_plain_struct) {
  if (IsPointer(type)) return Role::kPointer;
  if (type.empty() && size == sizeof(Address)) return Role::kUntyped;
  if (Unqualified(type) == "double") return std::nullopt;
  const bool is_integer = SizeOf(Unqualified(type), kScalars) != 0;
  return is_integer || size > largest_plain_struct ? Role::kOther : Role::kInSmallStruct;
}

}  // namespace

Kernel::Kernel(const KernelDescription& description, KernelId id)
    : id(id), symbol(description.symbol), parameters(description.parameters) {
  const std::string demangled = Demangle(description.symbol.c_str());
  name = FunctionName(demangled);
  types = SplitTypes(ParameterList(demangled));
  if (!Agree(types, description.parameters)) types.clear();
  // Julia passes views and broadcasts as structs of descriptors, with every field set.
  const bool is_julia = absl::StrContains(description.symbol, "CuDeviceArray");

  for (size_t index = 0; index < parameters.size(); ++index) {
    const auto [offset, size] = description.parameters[index];
    const std::string_view type = types.empty() ? std::string_view() : types[index];
    const std::optional<Role> role = RoleOf(type, size, is_julia ? SIZE_MAX : kSmallStructBytes);
    if (offset + size > UINT16_MAX) continue;
    const bool is_scalar = std::has_single_bit(size) && (size < sizeof(Address) || !role);
    if (is_scalar && scalars.size() < kMaxScalars) {
      scalars.push_back({static_cast<uint16_t>(index), 0, static_cast<uint16_t>(offset),
                         Role::kOther, static_cast<uint8_t>(size)});
    }
    if (!role || offset % sizeof(Address) != 0) continue;
    const size_t alignment = role == Role::kPointer ? PointeeAlignment(type) : 1;
    for (size_t at = 0; at + sizeof(Address) <= size; at += sizeof(Address)) {
      words.push_back({static_cast<uint16_t>(index), static_cast<uint16_t>(at),
                       static_cast<uint16_t>(offset + at), *role, static_cast<uint8_t>(alignment)});
    }
  }
  // Within a role, sort by offset, so that truncation keeps the start of every struct.
  std::ranges::stable_sort(words, {}, [](auto& word) { return std::pair(word.role, word.offset); });
  words.resize(std::min(words.size(), kMaxWords));
  words.shrink_to_fit();
}

bool Kernel::PointsToConst(const ArgumentWord& word) const {
  return word.role == Role::kPointer && Unqualified(types[word.parameter]).ends_with(" const*");
}

uint64_t Kernel::Read(const Launch& launch, size_t parameter, size_t offset, size_t bytes) const {
  const ArgumentWord word{
      .parameter = static_cast<uint16_t>(parameter),
      .offset = static_cast<uint16_t>(offset),
      .packed_offset = static_cast<uint16_t>(parameters[parameter].offset + offset)};
  return word.ReadFrom(launch, bytes);
}

const std::optional<std::vector<TritonParameter>>& Kernel::TritonParameters() const {
  std::call_once(triton_lookup_, [&] {
    if (symbol == name && !name.empty() && IsTritonLoaded())
      triton_parameters_ = FindTritonParameters(name, parameters);
  });
  return triton_parameters_;
}

const ArgumentWord* Kernel::FindWord(size_t parameter, size_t offset) const {
  const auto* found = std::ranges::find_if(words, [&](const ArgumentWord& word) {
    return word.parameter == parameter && word.offset == offset;
  });
  return found != words.end() ? found : nullptr;
}

std::string_view Kernel::TypeOf(size_t parameter) const {
  if (!types.empty()) return types[parameter];
  const auto& triton = TritonParameters();
  if (!triton || parameter >= triton->size()) return "";
  const std::string_view type = (*triton)[parameter].type;
  return type == "f32" ? "float" : type == "f64" ? "double" : type.starts_with('i') ? "int" : "";
}

bool Kernel::IsAddedByTriton(const ArgumentWord& word, uint64_t value) const {
  const auto& triton = TritonParameters();
  if (!triton) return false;
  if (!triton->empty()) return word.parameter >= triton->size();
  return value == 0 && word.parameter + 2U >= parameters.size();
}

std::string Kernel::Describe(const ArgumentWord& word) const {
  constexpr size_t kLongestType = 60;
  const std::vector<std::string> numba =
      types.empty() ? NameNumbaParameters(symbol, parameters.size()) : std::vector<std::string>();
  std::string text =
      numba.empty() ? absl::StrCat("argument ", word.parameter + 1) : numba[word.parameter];
  if (!types.empty() && types[word.parameter].size() <= kLongestType) {
    absl::StrAppend(&text, " (", types[word.parameter], ")");
  } else if (const auto& triton = TritonParameters(); triton && word.parameter < triton->size()) {
    absl::StrAppend(&text, " (", (*triton)[word.parameter].name, ")");
  }
  if (word.offset != 0) absl::StrAppend(&text, " at byte ", word.offset);
  return text;
}

}  // namespace cuvet
