#include "core/ptx/testing/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cuvet::ptx::testing {
namespace {

// Wide enough to hold both signed and unsigned 64-bit values.
using Number = __int128;

Number NumberOf(uint64_t value, std::string_view type) {
  value = Extend(value, type);
  return type.starts_with(".s") ? Number{static_cast<int64_t>(value)} : Number{value};
}

std::optional<uint64_t> EvaluateFloat(std::string_view opcode, float a, float b, float c) {
  if (opcode == "add") return std::bit_cast<uint32_t>(a + b);
  if (opcode == "mul") return std::bit_cast<uint32_t>(a * b);
  if (opcode == "fma") return std::bit_cast<uint32_t>(std::fma(a, b, c));
  return std::nullopt;
}

std::optional<uint64_t> Compare(const Instruction& setp, Number a, Number b, bool other) {
  const std::string_view name = setp.modifiers[0];
  if (!IsOneOf(name, {".eq", ".ne", ".lt", ".le", ".gt", ".ge"})) return std::nullopt;
  const bool holds = a == b  ? IsOneOf(name, {".eq", ".le", ".ge"})
                     : a < b ? IsOneOf(name, {".ne", ".lt", ".le"})
                             : IsOneOf(name, {".ne", ".gt", ".ge"});
  return setp.Has(".and") ? holds && other : setp.Has(".or") ? holds || other : holds;
}

}  // namespace

uint64_t Extend(uint64_t value, std::string_view type) {
  const int unused = 64 - std::clamp(TypeBits(type), 1, 64);
  value <<= unused;
  return type.starts_with(".s") ? static_cast<int64_t>(value) >> unused : value >> unused;
}

std::optional<uint64_t> Evaluate(const Instruction& instruction,
                                 std::span<const uint64_t> sources) {
  const std::string_view opcode = instruction.opcode;
  const std::string_view type = instruction.Type();
  const auto raw = [&](size_t index) { return index < sources.size() ? sources[index] : 0; };
  if (opcode == "mov") return raw(0);
  if (opcode == "selp") return raw(2) != 0 ? raw(0) : raw(1);

  if (type.starts_with(".f")) {
    const auto real = [&](size_t index) {
      return std::bit_cast<float>(static_cast<uint32_t>(raw(index)));
    };
    return type == ".f32" ? EvaluateFloat(opcode, real(0), real(1), real(2)) : std::nullopt;
  }
  const Number a = NumberOf(raw(0), type);
  const Number b = NumberOf(raw(1), type);
  const int shift = static_cast<int>(std::min<uint32_t>(raw(1), 64));
  if (opcode == "setp") return Compare(instruction, a, b, raw(2) != 0);
  if (opcode == "cvt" && instruction.modifiers.size() == 2)
    return Extend(a, instruction.modifiers[0]);
  if (opcode == "mul" || opcode == "mad") {
    const unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
    return (instruction.Has(".hi") ? product >> TypeBits(type) : product) + raw(2);
  }
  if (opcode == "add") return a + b;
  if (opcode == "sub") return a - b;
  if (opcode == "neg") return -a;
  if (opcode == "div") return b != 0 ? a / b : -1;
  if (opcode == "rem") return b != 0 ? a % b : -1;
  if (opcode == "min") return std::min(a, b);
  if (opcode == "max") return std::max(a, b);
  if (opcode == "and") return a & b;
  if (opcode == "or") return a | b;
  if (opcode == "xor") return a ^ b;
  if (opcode == "not") return ~a;
  if (opcode == "shl") return static_cast<unsigned __int128>(a) << shift;
  if (opcode == "shr") return a >> shift;
  if (opcode == "bfe") {
    const Number sign = Number{1} << (raw(2) - 1);
    const Number field = (a >> shift) & (2 * sign - 1);
    return type.starts_with(".s") ? (field ^ sign) - sign : field;
  }
  return std::nullopt;
}

}  // namespace cuvet::ptx::testing
