#include "core/ptx/syntax/opcodes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace cuvet::ptx {
namespace {

using Names = absl::flat_hash_set<std::string_view>;

constexpr std::string_view kOpcodes =
    "abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra brev "
    "brkpt brx call clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvta discard "
    "div dp2a dp4a elect ex2 exit fence fma fns getctarank griddepcontrol isspacep istypep ld "
    "ldmatrix ldu lg2 lop3 mad mad24 madc mapa match max mbarrier membar min mma mov movmatrix mul "
    "mul24 multimem nanosleep neg not or pmevent popc prefetch prefetchu prmt rcp red redux rem "
    "ret rsqrt sad selp set setmaxnreg setp shf shfl shl shr sin slct sqrt st stackrestore "
    "stacksave stmatrix sub subc suld suq sured sust szext tanh tcgen05 tensormap testp tex tld4 "
    "trap txq vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 "
    "vmin vmin2 vmin4 vote vset vset2 vset4 vshl vshr vsub vsub2 vsub4 wgmma wmma xor";

// Without the number that ends %envreg3 and %pm0.
constexpr std::string_view kSpecialRegisters =
    "%aggr_smem_size %clock %clock_hi %cluster_ctaid %cluster_ctarank %cluster_nctaid "
    "%cluster_nctarank %clusterid %ctaid %current_graph_exec %dynamic_smem_size %envreg "
    "%globaltimer %globaltimer_hi %globaltimer_lo %gridid %is_explicit_cluster %laneid "
    "%lanemask_eq %lanemask_ge %lanemask_gt %lanemask_le %lanemask_lt %nclusterid %nctaid %nsmid "
    "%ntid %nwarpid %pm %reserved_smem_offset_ %reserved_smem_offset_begin "
    "%reserved_smem_offset_cap %reserved_smem_offset_end %smid %tid %total_smem_size %warpid "
    "WARP_SZ";

bool IsIntegerType(std::string_view type) {
  return type == ".pred" ||
         (TypeBits(type) != 0 && absl::StrContains("bsu", type[1]) && type[2] != 'f');
}

// Whether an operand has the same value wherever a thread reads it, or is a register.
bool IsSteady(const Operand& operand) {
  if (operand.kind != Operand::kOther) return operand.parts.empty();
  return IsOneOf(operand.text.substr(0, operand.text.find('.')),
                 {"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid"});
}

bool HasResult(const Instruction& instruction) {
  if (instruction.operands.empty() || instruction.operands[0].kind == Operand::kAddress)
    return false;
  if (IsOneOf(instruction.opcode, {"bar", "barrier"})) return instruction.Has(".red");
  return !IsOneOf(instruction.opcode, {"brx", "nanosleep", "stackrestore"});
}

void ForEachRegister(const Operand& operand, absl::FunctionRef<void(int id)> visit) {
  operand.ForEach([&](const Operand& part) {
    if (part.kind == Operand::kRegister) visit(part.id);
  });
}

}  // namespace

bool IsFloatType(std::string_view type) {
  return type.starts_with(".f") || type.starts_with(".bf");
}

bool IsKnownOpcode(std::string_view opcode) {
  static const Names& opcodes = *new Names(Names(absl::StrSplit(kOpcodes, ' ')));
  return opcodes.contains(opcode);
}

bool IsSpecialRegister(std::string_view name) {
  static const Names& names = *new Names(Names(absl::StrSplit(kSpecialRegisters, ' ')));
  return names.contains(name.substr(0, name.find_last_not_of("0123456789") + 1));
}

bool HasExpectedOperands(const Instruction& instruction) {
  // The least and the most.
  static const auto& counts = *new absl::flat_hash_map<std::string_view, std::pair<size_t, size_t>>{
      {"add", {3, 3}}, {"and", {3, 3}},  {"bfe", {4, 4}}, {"bra", {1, 1}}, {"brx", {2, 2}},
      {"cvt", {2, 6}}, {"cvta", {2, 2}}, {"ld", {2, 3}},  {"mad", {4, 4}}, {"max", {3, 4}},
      {"min", {3, 4}}, {"mov", {2, 2}},  {"mul", {3, 3}}, {"or", {3, 3}},  {"rem", {3, 3}},
      {"shl", {3, 3}}, {"selp", {4, 4}}, {"shr", {3, 3}}, {"st", {2, 3}},  {"sub", {3, 3}},
      {"xor", {3, 3}}, {"setp", {3, 4}},
  };
  const auto found = counts.find(instruction.opcode);
  if (found == counts.end()) return true;
  const std::vector<Operand>& operands = instruction.operands;
  if (operands.size() < found->second.first || operands.size() > found->second.second) return false;
  if (IsOneOf(instruction.opcode, {"bra", "brx"})) return operands.back().kind == Operand::kLabel;
  if (instruction.opcode == "ld") return operands[1].kind == Operand::kAddress;
  return (instruction.opcode == "st") == (operands[0].kind == Operand::kAddress);
}

void ForEachResult(const Instruction& instruction, absl::FunctionRef<void(int id)> visit) {
  if (HasResult(instruction)) ForEachRegister(instruction.operands[0], visit);
}

void ForEachSource(const Instruction& instruction, absl::FunctionRef<void(int id)> visit) {
  if (instruction.guard) ForEachRegister(*instruction.guard, visit);
  for (size_t i = HasResult(instruction) ? 1 : 0; i < instruction.operands.size(); ++i)
    ForEachRegister(instruction.operands[i], visit);
}

bool MayLeave(const Instruction& instruction) {
  return IsOneOf(instruction.opcode, {"bra", "brx", "call", "exit", "ret", "trap"});
}

bool IsRepeatable(const Instruction& instruction) {
  return IsOneOf(instruction.opcode,
                 {"add", "and", "bfe", "cvt", "cvta", "mad", "max", "min", "mov", "mul", "neg",
                  "not", "or", "selp", "setp", "shl", "shr", "sub", "xor"}) &&
         !instruction.guard && IsPlainInteger(instruction) && !instruction.operands.empty() &&
         instruction.operands[0].IsPlainRegister() &&
         std::ranges::all_of(instruction.operands, IsSteady);
}

bool IsPlainInteger(const Instruction& instruction) {
  // A conversion names the type of its result first.
  const bool has_integer_result =
      instruction.opcode != "cvt" ||
      (instruction.modifiers.size() == 2 && IsIntegerType(instruction.modifiers[0]));
  return IsIntegerType(instruction.Type()) && has_integer_result && !instruction.Has(".sat") &&
         !instruction.Has(".cc");
}

}  // namespace cuvet::ptx
