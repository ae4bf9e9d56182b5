#include "core/ptx/analysis/hoisting.h"

#include <algorithm>
#include <span>

#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

constexpr size_t kLongestSlice = 24;

}  // namespace

int Hoisting::WriterOf(int id, int use) const {
  const int writer = definitions_.LastInBlock(id, use);
  return writer >= start_ ? writer : kNone;
}

bool Hoisting::CanHoist(int id, int use) const {
  std::set<int> slice;
  return AddToSlice(id, use, slice);
}

bool Hoisting::AddToSlice(int id, int use, std::set<int>& slice) const {
  const int writer = WriterOf(id, use);
  if (writer == kNone || !slice.insert(writer).second) return true;
  if (slice.size() > kLongestSlice) return false;
  const Instruction& instruction = definitions_.at(writer);
  if (instruction.opcode == "ld") {
    return !instruction.guard && instruction.operands[0].IsPlainRegister() &&
           instruction.operands[1].parts[0].kind == Operand::kVariable &&
           reader_.KernelParameterLoadedBy(writer);
  }
  return IsRepeatable(instruction) &&
         std::ranges::all_of(
             std::span(instruction.operands).subspan(1), [&](const Operand& source) {
               return source.kind != Operand::kRegister || AddToSlice(source.id, writer, slice);
             });
}

}  // namespace cuvet::ptx
