#include "core/ptx/rewrite/code_writer.h"

#include <utility>
#include <vector>

#include "absl/strings/str_join.h"

namespace cuvet::ptx {

std::string RegisterName(int id) { return absl::StrCat("%r", id); }

std::string LabelName(int label) { return absl::StrCat("$cuvet_label", label); }

std::string VariableName(const Program& program, int id) {
  const Variable& variable = program.variables[id];
  return variable.function == kNone ? std::string(variable.name)
                                    : absl::StrCat("$cuvet_variable", id);
}

std::string DeclarationOf(const Program& program, int variable) {
  return absl::StrCat(program.variables[variable].before_name, " ", VariableName(program, variable),
                      program.variables[variable].after_name);
}

std::string TagName(const TagValue& tag) {
  return tag.node != kNone ? absl::StrCat("%tag", tag.node) : absl::StrCat(tag.constant);
}

std::string ValueNames::Of(const AddedWord& word) {
  return names_.try_emplace(word, absl::StrCat("%value", names_.size())).first->second;
}

std::string CodeWriter::NewRegister(std::string_view type) {
  std::string name = absl::StrCat("%t", ++count_);
  absl::StrAppend(&declarations_, "\t.reg ", type, " ", name, ";\n");
  return name;
}

std::string CodeWriter::Join(std::string_view operation, const std::string& a,
                             const std::string& b) {
  if (a.empty() || b.empty()) return a + b;
  return Compute(".pred", absl::StrCat(operation, ".pred"), a, b);
}

void CodeWriter::Copy(const Instruction& instruction, Rename rename, std::string_view result) {
  std::vector<std::string> operands;
  for (const Operand& operand : instruction.operands) {
    if (operands.empty() && !result.empty()) {
      operands.emplace_back(result);
    } else if (operand.kind != Operand::kList || !operand.parts.empty()) {
      operands.push_back(Text(operand, rename));
    }
  }
  std::string opcode(instruction.opcode);
  for (const std::string_view modifier : instruction.modifiers) {
    // The original's constants are reached through their global addresses.
    const std::string_view global = instruction.opcode == "ld" ? ".global.nc" : ".global";
    opcode += modifier == ".const" ? global : modifier;
  }
  if (instruction.label != kNone) AddLabel(LabelName(instruction.label));
  if (!opcode.empty()) Add(GuardOf(instruction), opcode, " ", absl::StrJoin(operands, ", "));
}

std::string CodeWriter::Text(const Operand& operand, Rename rename) {
  std::vector<std::string> parts;
  parts.reserve(operand.parts.size());
  for (const Operand& part : operand.parts) parts.push_back(Text(part, rename));
  const std::string offset = operand.value != 0 ? absl::StrCat("+", operand.value) : "";
  switch (operand.kind) {
    case Operand::kRegister:
      return absl::StrCat(std::string(operand.prefix != 0 ? 1 : 0, operand.prefix),
                          rename(operand.id), operand.text);
    case Operand::kVariable:
      if (const int root = plan_.RelocatedRoot(operand.id); root != kNone)
        return Compute(".b64", "add.s64", names_.Begin(root), operand.value);
      return VariableName(program_, operand.id) + offset;
    case Operand::kLabel:
      return LabelName(operand.id);
    case Operand::kFunction:
      return std::string(program_.functions[operand.id].name);
    case Operand::kInteger:
      return absl::StrCat(operand.value);
    case Operand::kAddress:
      parts[0] += offset;
      return absl::StrCat("[", absl::StrJoin(parts, ", "), "]");
    case Operand::kVector:
      return absl::StrCat("{", absl::StrJoin(parts, ", "), "}");
    case Operand::kList:
      return absl::StrCat("(", absl::StrJoin(parts, ", "), ")");
    case Operand::kPair:
      return absl::StrJoin(parts, "|");
    case Operand::kOther:
      break;
  }
  return std::string(operand.text);
}

std::string CodeWriter::GuardOf(const Instruction& instruction) {
  return instruction.guard ? absl::StrCat("@", Text(*instruction.guard, RegisterName), " ") : "";
}

void CodeWriter::WriteOutOfLine(absl::FunctionRef<void()> write) {
  out_ = &out_of_line_;
  write();
  out_ = &in_line_;
}

std::string CodeWriter::TakeCode() {
  return absl::StrCat(std::exchange(in_line_, {}), std::exchange(out_of_line_, {}));
}

}  // namespace cuvet::ptx
