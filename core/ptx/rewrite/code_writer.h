#ifndef CUVET_CORE_PTX_REWRITE_CODE_WRITER_H_
#define CUVET_CORE_PTX_REWRITE_CODE_WRITER_H_

// Writes the PTX of one function. All names are made from indexes, so they cannot clash.

#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "core/ptx/rewrite/plan.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

std::string RegisterName(int id);
std::string LabelName(int label);
std::string VariableName(const Program& program, int id);
// Without the semicolon.
std::string DeclarationOf(const Program& program, int variable);
std::string TagName(const TagValue& tag);

// The registers that hold what the host has passed, or what the kernel knows of a root. They have
// the same names in every function, and a call passes them on.
class ValueNames {
 public:
  std::string Record() { return Of({AddedWord::kRecordAddress}); }
  std::string Begin(int root) { return Of({AddedWord::kRootBegin, root}); }
  std::string Size(int root) { return Of({AddedWord::kRootSize, root}); }
  std::string Of(const AddedWord& word);

  // Each value with its name.
  const std::map<AddedWord, std::string>& all() const { return names_; }

 private:
  std::map<AddedWord, std::string> names_;
};

class CodeWriter {
 public:
  // Gives the text for a register of the original.
  using Rename = absl::FunctionRef<std::string(int id)>;

  CodeWriter(const Program& program, const Plan& plan, ValueNames& names)
      : program_(program), plan_(plan), names_(names) {}

  const Program& program() const { return program_; }
  ValueNames& names() { return names_; }

  // Declares a register of a type such as ".b32".
  std::string NewRegister(std::string_view type);
  std::string NewLabel() { return absl::StrCat("$cuvet_", ++count_); }

  // Adds one instruction.
  template <typename... Parts>
  void Add(const Parts&... parts) {
    absl::StrAppend(out_, "\t", parts..., ";\n");
  }
  void AddLabel(std::string_view name) { absl::StrAppend(out_, name, ":\n"); }
  // Adds an instruction whose result is a new register of this type, and returns that.
  template <typename... Parts>
  std::string Compute(std::string_view type, std::string_view opcode, const Parts&... sources) {
    std::string result = NewRegister(type);
    std::string text = absl::StrCat(opcode, " ", result);
    (absl::StrAppend(&text, ", ", sources), ...);
    Add(text);
    return result;
  }

  std::string Low32(std::string_view value) { return Compute(".b32", "cvt.u32.u64", value); }
  // Combines two predicates with "and" or "or". An empty one is left out.
  std::string Join(std::string_view operation, const std::string& a, const std::string& b);

  // Adds an instruction of the original. If `result` is not empty, it stands for the first operand.
  void Copy(const Instruction& instruction, Rename rename, std::string_view result = {});
  std::string Text(const Operand& operand, Rename rename);
  // "@%p1 ", or nothing.
  std::string GuardOf(const Instruction& instruction);

  // Code that runs only after a check has failed goes to the function's end.
  void WriteOutOfLine(absl::FunctionRef<void()> write);

  const std::string& declarations() const { return declarations_; }
  // Returns the code that was added since the last call.
  std::string TakeCode();

 private:
  const Program& program_;
  const Plan& plan_;
  ValueNames& names_;
  int count_ = 0;
  std::string declarations_;
  std::string in_line_;
  std::string out_of_line_;
  std::string* out_ = &in_line_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_REWRITE_CODE_WRITER_H_
