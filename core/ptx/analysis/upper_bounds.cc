#include "core/ptx/analysis/upper_bounds.h"

#include <algorithm>
#include <bit>

#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

constexpr int kDeepestBound = 64;
constexpr uint64_t kAnyBits = ~uint64_t{0};

// All bits from the lowest one of `mask` upwards.
uint64_t FromLowestBit(uint64_t mask) { return mask | -mask; }

}  // namespace

std::optional<int64_t> UpperBounds::LargestOffset(const Operand& operand, int variable) {
  const std::optional<Bound> bound = OfOperand(operand, 0);
  if (!bound || bound->variable != variable) return std::nullopt;
  return static_cast<int64_t>(bound->most);
}

std::optional<UpperBounds::Bound> UpperBounds::MakeBound(uint64_t most, uint64_t mask,
                                                         int variable) {
  most = std::min(most, mask);
  if (most > INT32_MAX) return std::nullopt;
  return Bound{most, mask & (std::bit_ceil(most + 1) - 1), variable};
}

std::optional<UpperBounds::Bound> UpperBounds::Either(std::optional<Bound> a,
                                                      std::optional<Bound> b) {
  if (!a || !b || a->variable != b->variable) return std::nullopt;
  return MakeBound(std::max(a->most, b->most), a->mask | b->mask, a->variable);
}

std::optional<UpperBounds::Bound> UpperBounds::Sum(std::optional<Bound> a, std::optional<Bound> b) {
  if (!a || !b || (a->variable != kNone && b->variable != kNone)) return std::nullopt;
  const uint64_t bits = a->mask | b->mask;
  const bool can_carry = (a->mask & b->mask) != 0;
  return MakeBound(a->most + b->most, can_carry ? FromLowestBit(bits) : bits,
                   std::max(a->variable, b->variable));
}

std::optional<UpperBounds::Bound> UpperBounds::Product(std::optional<Bound> a,
                                                       std::optional<Bound> b) {
  if (!a || !b) return std::nullopt;
  const bool is_shift = std::has_single_bit(b->mask);
  return MakeBound(
      a->most * b->most,
      is_shift ? a->mask * b->mask : FromLowestBit((a->mask & -a->mask) * (b->mask & -b->mask)));
}

std::optional<UpperBounds::Bound> UpperBounds::OfOperand(const Operand& operand, int depth) {
  const auto value = static_cast<uint64_t>(operand.value);
  if (operand.kind == Operand::kInteger) return MakeBound(value, value);
  if (operand.kind == Operand::kVariable) return MakeBound(value, value, operand.id);
  if (operand.kind == Operand::kOther) return OfSpecialRegister(operand.text);
  if (!operand.IsPlainRegister() || depth > kDeepestBound) return std::nullopt;
  // A register that depends on itself finds this entry, and so has no bound.
  if (const auto [known, is_new] = registers_.try_emplace(operand.id); !is_new)
    return known->second;
  const Register& declared = program_.registers[operand.id];
  const auto is_this = [&](const Operand& parameter) {
    return parameter.kind == Operand::kRegister && parameter.id == operand.id;
  };
  if (std::ranges::any_of(program_.functions[declared.function].parameters, is_this))
    return std::nullopt;
  std::optional<Bound> bound;
  for (const int index : definitions_.All(operand.id)) {
    const std::optional<Bound> result = OfResult(definitions_.at(index), depth + 1);
    bound = bound ? Either(bound, result) : result;
    if (!bound) break;
  }
  // A larger value would have wrapped around, or be negative.
  if (bound && declared.bits() < 32 && bound->most > INT8_MAX) bound.reset();
  return registers_[operand.id] = bound;
}

std::optional<UpperBounds::Bound> UpperBounds::OfSpecialRegister(std::string_view name) const {
  if (name == "%laneid") return MakeBound(31, kAnyBits);
  if (IsOneOf(name, {"%ntid.x", "%ntid.y", "%ntid.z"}))
    return MakeBound(largest_block_[name.back() - 'x'], kAnyBits);
  if (!IsOneOf(name, {"%tid.x", "%tid.y", "%tid.z"})) return std::nullopt;
  const size_t axis = name.back() - 'x';
  const Function::Directive* block = program_.kernel().FindDirective(".reqntid");
  if (block == nullptr) return MakeBound(largest_block_[axis] - 1, kAnyBits);
  return MakeBound(axis < block->values.size() ? static_cast<uint64_t>(block->values[axis]) - 1 : 0,
                   kAnyBits);
}

std::optional<UpperBounds::Bound> UpperBounds::OfResult(const Instruction& instruction, int depth) {
  const std::string_view opcode = instruction.opcode;
  const std::vector<Operand>& operands = instruction.operands;
  if (!IsPlainInteger(instruction) || instruction.Has(".hi")) return std::nullopt;
  const auto any = [&](int index) { return OfOperand(operands[index], depth); };
  const auto number = [&](int index) {
    const std::optional<Bound> bound = any(index);
    return bound && bound->variable == kNone ? bound : std::nullopt;
  };
  const auto literal = [&](int index) -> std::optional<uint64_t> {
    if (operands[index].kind != Operand::kInteger) return std::nullopt;
    return operands[index].value;
  };

  // Triton passes the number of the warp through a shuffle, to make it uniform.
  if (opcode == "shfl" && operands.size() > 1 && operands[0].IsPlainRegister()) return number(1);
  if (operands.empty() || !operands[0].IsPlainRegister()) return std::nullopt;
  if (opcode == "mov") return any(1);
  if (opcode == "cvt")
    return TypeBits(instruction.modifiers[0]) >= 32 && TypeBits(instruction.Type()) >= 32
               ? any(1)
               : std::nullopt;
  if (opcode == "selp") return Either(any(1), any(2));
  if (opcode == "add") return Sum(any(1), any(2));
  if (opcode == "mul") return Product(number(1), number(2));
  if (opcode == "mad") return Sum(Product(number(1), number(2)), any(3));
  if (opcode == "and") {
    // Either side limits the result, whatever the other holds.
    const Bound unknown = {kAnyBits, kAnyBits};
    const Bound a = number(1).value_or(unknown);
    const Bound b = number(2).value_or(Bound{kAnyBits, literal(2).value_or(kAnyBits)});
    return MakeBound(std::min(a.most, b.most), a.mask & b.mask);
  }
  if (opcode == "or" || opcode == "xor") {
    const std::optional<Bound> a = number(1);
    const std::optional<Bound> b = number(2);
    return a && b ? MakeBound(a->most + b->most, a->mask | b->mask) : std::nullopt;
  }
  if (!IsOneOf(opcode, {"shl", "shr", "bfe"})) return std::nullopt;
  const uint64_t shift = literal(2).value_or(kAnyBits);
  if (shift >= 31) return std::nullopt;
  const std::optional<Bound> a = number(1);
  if (opcode == "shl") return a ? MakeBound(a->most << shift, a->mask << shift) : std::nullopt;
  if (opcode == "shr") return a ? MakeBound(a->most >> shift, a->mask >> shift) : std::nullopt;
  const uint64_t length = literal(3).value_or(kAnyBits);
  if (length >= 31 || !instruction.Type().starts_with(".u")) return std::nullopt;
  return MakeBound(kAnyBits, (a ? a->mask >> shift : kAnyBits) & ((uint64_t{1} << length) - 1));
}

}  // namespace cuvet::ptx
