#include "core/ptx/analysis/accesses.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace cuvet::ptx {
namespace {

const Operand* OperandAt(const Instruction& instruction, size_t index) {
  return index < instruction.operands.size() ? &instruction.operands[index] : nullptr;
}

// Returns null unless the operand is of the form [base + offset].
const Operand* AddressAt(const Instruction& instruction, size_t index) {
  const Operand* operand = OperandAt(instruction, index);
  return operand != nullptr && operand->kind == Operand::kAddress && operand->parts.size() == 1
             ? operand
             : nullptr;
}

// Adds `bytes_per_unit` times the value of `units` to the length of the access.
void AddLength(Access& access, const Operand* units, int64_t bytes_per_unit) {
  if (units != nullptr && units->kind == Operand::kInteger) {
    access.bytes += static_cast<uint32_t>(units->value) * bytes_per_unit;
  } else if (units != nullptr && units->IsPlainRegister()) {
    access.units = units;
    access.bytes_per_unit = bytes_per_unit;
  } else {
    access.address = nullptr;
  }
}

Access PlainAccess(const Instruction& instruction, AccessKind kind, size_t address) {
  const int bytes = instruction.Bytes();
  return {.kind = kind,
          .space = instruction.FirstSpace(),
          .address = AddressAt(instruction, address),
          .bytes = bytes,
          .may_overhang = kind == AccessKind::kRead || (kind == AccessKind::kAtomic && bytes <= 4)};
}

// Each of the first eight lanes gives a row of 16 bytes, the next eight those of the next matrix.
Access MatrixRows(const Instruction& instruction, AccessKind kind, size_t address) {
  const bool is_known_shape = instruction.Has(".m8n8") && instruction.Has(".b16");
  return {.kind = kind,
          .space = instruction.FirstSpace(),
          .address = is_known_shape ? AddressAt(instruction, address) : nullptr,
          .bytes = 16,
          .lanes = instruction.Has(".x1")   ? 8
                   : instruction.Has(".x2") ? 16
                                            : kWarpLanes,
          .skipping = Access::Skipping::kByWarp};
}

// M, N and K from a modifier such as ".m16n16k8".
std::optional<std::array<int64_t, 3>> ShapeOf(const Instruction& instruction) {
  for (const std::string_view word : instruction.modifiers) {
    const std::vector<std::string_view> parts = absl::StrSplit(word, absl::ByAnyChar("mnk"));
    std::array<int64_t, 3> shape = {};
    const auto read = [&](int i) {
      return absl::SimpleAtoi(parts[i + 1], &shape[i]) && shape[i] > 0 && shape[i] <= 256;
    };
    if (parts.size() == 4 && read(0) && read(1) && read(2)) return shape;
  }
  return std::nullopt;
}

// wmma.load and wmma.store cover a tile whose lines are a stride apart.
Access WarpTile(const Instruction& instruction) {
  const bool is_load = instruction.Has(".load");
  Access access = {.kind = is_load ? AccessKind::kRead : AccessKind::kWrite,
                   .space = instruction.FirstSpace(),
                   .skipping = Access::Skipping::kByWarp};
  const std::optional<std::array<int64_t, 3>> shape = ShapeOf(instruction);
  const int64_t element = TypeBits(instruction.Type()) / 8;
  if (!shape || element == 0) return access;
  const auto [m, n, k] = *shape;
  int64_t lines = instruction.Has(".b") ? k : m;
  int64_t length = instruction.Has(".a") ? k : n;
  if (instruction.Has(".col")) std::swap(lines, length);
  access.address = AddressAt(instruction, is_load ? 1 : 0);
  access.bytes = length * element;
  const Operand packed = {.kind = Operand::kInteger, .value = length};
  const Operand* stride = OperandAt(instruction, 2);
  AddLength(access, stride != nullptr ? stride : &packed, (lines - 1) * element);
  return access;
}

std::vector<Access> CopyAccesses(const Program& program, const Instruction& instruction) {
  const std::vector<Space> spaces = instruction.Spaces();
  if (spaces.size() != 2) return {};  // It commits, waits or prefetches.
  Access write = {.kind = instruction.Has(".reduce") ? AccessKind::kAtomic : AccessKind::kWrite,
                  .space = spaces[0]};
  Access read = {.kind = AccessKind::kRead, .space = spaces[1]};
  if (instruction.Has(".tensor") || instruction.Has(".cp_mask")) return {read, write};
  write.address = AddressAt(instruction, 0);
  read.address = AddressAt(instruction, 1);
  for (Access* access : {&read, &write}) AddLength(*access, OperandAt(instruction, 2), 1);
  if (instruction.Has(".bulk")) {
    read.skipping = write.skipping = Access::Skipping::kNever;
    return {read, write};
  }
  read.may_overhang = true;
  if (instruction.operands.size() > (instruction.Has(".L2::cache_hint") ? 4 : 3)) {
    // The size of the source, or a predicate that says to ignore it.
    const Operand& extra = instruction.operands[3];
    if (extra.kind == Operand::kInteger && extra.value == 0) return {write};
    if (extra.kind == Operand::kRegister)
      (program.registers[extra.id].bits() == 1 ? read.ignore : read.source_size) = &extra;
  }
  return {read, write};
}

std::vector<Access> BarrierAccesses(const Instruction& instruction) {
  const auto address = std::ranges::find(instruction.operands, Operand::kAddress, &Operand::kind);
  if (address == instruction.operands.end()) return {};
  return {{.kind = AccessKind::kAtomic,
           .space = instruction.FirstSpace(),
           .address = AddressAt(instruction, address - instruction.operands.begin()),
           .bytes = sizeof(uint64_t),
           .skipping = Access::Skipping::kNever}};
}

std::vector<Access> Describe(const Program& program, const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  const AccessKind kind = instruction.Has(".ld_reduce") ? AccessKind::kRead : AccessKind::kWrite;
  if (opcode == "multimem" ||
      (IsOneOf(opcode, {"st", "red"}) && (instruction.Has(".async") || instruction.Has(".bulk")))) {
    return {{.kind = kind, .space = instruction.FirstSpace()}};
  }
  if (IsOneOf(opcode, {"ld", "ldu"})) return {PlainAccess(instruction, AccessKind::kRead, 1)};
  if (opcode == "st") return {PlainAccess(instruction, AccessKind::kWrite, 0)};
  if (opcode == "atom") return {PlainAccess(instruction, AccessKind::kAtomic, 1)};
  if (opcode == "red") return {PlainAccess(instruction, AccessKind::kAtomic, 0)};
  if (opcode == "ldmatrix") return {MatrixRows(instruction, AccessKind::kRead, 1)};
  if (opcode == "stmatrix") return {MatrixRows(instruction, AccessKind::kWrite, 0)};
  if (opcode == "wmma" && !instruction.Has(".mma")) return {WarpTile(instruction)};
  if (opcode == "cp") return CopyAccesses(program, instruction);
  if (opcode == "mbarrier") return BarrierAccesses(instruction);
  return {};
}

}  // namespace

std::array<const Operand*, 4> SwitchesOf(const Access& access, const Instruction& instruction) {
  return {instruction.guard ? &*instruction.guard : nullptr, access.ignore, access.source_size,
          access.units};
}

std::vector<Access> AccessesOf(const Program& program, const Instruction& instruction) {
  std::vector<Access> accesses = Describe(program, instruction);
  std::erase_if(accesses, [](const Access& access) { return access.space == Space::kParam; });
  for (Access& access : accesses) {
    if (access.bytes == 0 && access.units == nullptr) access.address = nullptr;
  }
  return accesses;
}

}  // namespace cuvet::ptx
