#include "core/ptx/analysis/address_form.h"

#include <algorithm>

#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

constexpr int kDeepestExpansion = 10;
// These keep all arithmetic on a form's numbers far from overflowing.
constexpr int64_t kLargestScale = int64_t{1} << 20;
constexpr int64_t kLargestSpread = int64_t{1} << 24;
constexpr int64_t kLargestConstant = int64_t{1} << 36;

bool IsSmall(int64_t constant) {
  return constant >= -kLargestConstant && constant <= kLargestConstant;
}

std::optional<AddressForm> SumOf(std::optional<AddressForm> a, std::optional<AddressForm> b) {
  if (!a || !b || (a->index != kNone && b->index != kNone) || (a->has_pointer && b->has_pointer))
    return std::nullopt;
  if (a->index == kNone) std::swap(a, b);
  a->has_pointer |= b->has_pointer;
  a->constant += b->constant;
  return IsSmall(a->constant) ? a : std::nullopt;
}

std::optional<AddressForm> Scaled(AddressForm form, int64_t factor) {
  if (form.has_pointer || factor <= 0 || factor > kLargestScale / form.scale) return std::nullopt;
  form.scale *= factor;
  form.constant *= factor;
  return IsSmall(form.constant) ? std::optional(form) : std::nullopt;
}

}  // namespace

std::optional<Place> AddressReader::FixedPlace(const Operand& address, int use) const {
  if (address.parts[0].kind == Operand::kVariable) return Place{address.parts[0].id, address.value};
  if (!address.parts[0].IsPlainRegister()) return std::nullopt;
  Search search = {.use = use, .crosses_spaces = true};
  const AddressForm form = Split(address, search);
  if (!form.has_pointer || form.index != kNone) return std::nullopt;
  return Place{search.variable, form.constant};
}

std::optional<Place> AddressReader::KernelParameterLoadedBy(int index) const {
  const Instruction& load = definitions_.at(index);
  if (load.opcode != "ld") return std::nullopt;
  const std::optional<Place> place = FixedPlace(load.operands[1], index);
  const auto is_there = [&](const Operand& parameter) { return parameter.id == place->variable; };
  return place && std::ranges::any_of(program_.kernel().parameters, is_there) ? place
                                                                              : std::nullopt;
}

AddressForm AddressReader::SplitConstant(const Operand& address, int use) const {
  Search search = {.use = use};
  return Split(address, search);
}

AddressForm AddressReader::SplitIndex(const Operand& address, int use, const Place& pointer) const {
  Search search = {.use = use, .pointer = pointer};
  return Split(address, search);
}

Anchor AddressReader::AnchorOf(const AddressForm& form, int use) const {
  Anchor anchor = {form.index};
  if (form.index == kNone || !form.has_pointer) return anchor;
  for (int index = use, depth = 0; depth < kDeepestExpansion; ++depth) {
    index = definitions_.Reaching(anchor.id, index);
    if (index == kNone) break;
    const Instruction& step = definitions_.at(index);
    if (!IsRepeatable(step) || !IsOneOf(step.opcode, {"add", "or"})) break;
    const Operand& source = step.operands[1];
    const Operand& literal = step.operands[2];
    if (!source.IsPlainRegister() || literal.kind != Operand::kInteger || literal.value < 0 ||
        literal.value > kLargestSpread || !definitions_.IsUnchanged(source.id, index, use)) {
      break;
    }
    anchor = {source.id, anchor.spread + literal.value};
  }
  return anchor;
}

AddressForm AddressReader::Split(const Operand& address, Search& search) const {
  const Operand& base = address.parts[0];
  AddressForm form = base.kind == Operand::kVariable ? AddressForm{.has_pointer = true}
                                                     : Expand(base, search.use, search, 0);
  form.constant += address.value;
  return form;
}

AddressForm AddressReader::Expand(const Operand& operand, int reader, Search& search,
                                  int depth) const {
  const int index = definitions_.Reaching(operand.id, reader);
  const std::optional<AddressForm> form = index != kNone && depth < kDeepestExpansion
                                              ? ExpandDefinition(index, search, depth + 1)
                                              : std::nullopt;
  return form.value_or(AddressForm{.index = operand.id});
}

std::optional<AddressForm> AddressReader::ExpandDefinition(int index, Search& search,
                                                           int depth) const {
  const Instruction& instruction = definitions_.at(index);
  const std::string_view opcode = instruction.opcode;
  const std::vector<Operand>& operands = instruction.operands;
  if (opcode == "ld" && search.pointer && operands[0].IsPlainRegister() &&
      instruction.Bytes() == sizeof(uint64_t) && KernelParameterLoadedBy(index) == search.pointer) {
    return AddressForm{.has_pointer = true};
  }
  if (!IsRepeatable(instruction)) return std::nullopt;
  const int bits = TypeBits(instruction.Type());

  // `value` reads an operand that is as wide as the result, `extended` one of 32 bits.
  const auto is_usable = [&](const Operand& source, int source_bits) {
    return source.IsPlainRegister() && program_.registers[source.id].bits() == source_bits &&
           definitions_.IsUnchanged(source.id, index, search.use);
  };
  const auto value = [&](const Operand& source, int source_bits) -> std::optional<AddressForm> {
    if (source.kind == Operand::kRegister) {
      if (!is_usable(source, source_bits)) return std::nullopt;
      return Expand(source, index, search, depth);
    }
    const int64_t constant = source_bits == 32 ? static_cast<int32_t>(source.value) : source.value;
    if (!IsSmall(constant)) return std::nullopt;
    if (source.kind == Operand::kInteger) return AddressForm{.constant = constant};
    if (source.kind != Operand::kVariable) return std::nullopt;
    if (search.pointer && search.pointer->variable != source.id) return std::nullopt;
    if (!search.crosses_spaces && program_.variables[source.id].space == Space::kParam)
      return std::nullopt;
    search.variable = source.id;
    return AddressForm{.has_pointer = true, .constant = constant};
  };
  const auto extended = [&](int64_t factor) -> std::optional<AddressForm> {
    if (bits != 32 || !is_usable(operands[1], 32)) return std::nullopt;
    const bool is_signed = instruction.Type() == ".s32";
    return Scaled({.index = operands[1].id,
                   .extension = is_signed ? AddressForm::Extension::kSigned
                                          : AddressForm::Extension::kUnsigned},
                  factor);
  };
  const auto scaled = [&](int64_t factor) {
    const std::optional<AddressForm> form = bits == 64 ? value(operands[1], 64) : std::nullopt;
    return form ? Scaled(*form, factor) : std::nullopt;
  };

  // Global and constant addresses are their own generic addresses.
  const bool keeps_value =
      opcode == "mov" ||
      (opcode == "cvta" &&
       (search.crosses_spaces || instruction.Has(".global") || instruction.Has(".const")));
  if (keeps_value) return value(operands[1], bits);
  if (opcode == "add") {
    const std::optional<AddressForm> sum =
        SumOf(value(operands[1], bits), value(operands[2], bits));
    const bool has_both = sum && sum->has_pointer && sum->index != kNone;
    return has_both && !search.pointer ? std::nullopt : sum;
  }
  if (!search.pointer) return std::nullopt;
  if (opcode == "cvt") return TypeBits(instruction.modifiers[0]) == 64 ? extended(1) : std::nullopt;
  if (operands.size() < 3 || operands[2].kind != Operand::kInteger) return std::nullopt;
  const int64_t factor = operands[2].value;
  if (opcode == "shl")
    return factor >= 0 && factor < 32 ? scaled(int64_t{1} << factor) : std::nullopt;
  if (!IsOneOf(opcode, {"mul", "mad"}) || instruction.Has(".hi")) return std::nullopt;
  const std::optional<AddressForm> product =
      instruction.Has(".wide") ? extended(factor) : scaled(factor);
  return opcode == "mul" ? product : SumOf(product, value(operands[3], 64));
}

}  // namespace cuvet::ptx
