#include "core/ptx/rewrite/module_writer.h"

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "core/ptx/analysis/products.h"
#include "core/ptx/rewrite/check_writer.h"
#include "core/ptx/rewrite/code_writer.h"
#include "core/ptx/rewrite/register_limit.h"

namespace cuvet::ptx {
namespace {

constexpr std::string_view kAddedParameter = "$cuvet_bounds";

// This hint says which bytes of the next load are used. A check would come between the two.
bool IsAboutNextLoad(const Instruction& instruction) {
  return instruction.opcode == ".pragma" && !instruction.operands.empty() &&
         instruction.operands[0].text.starts_with("\"used_bytes_mask");
}

// The atomics whose results nothing reads. ptxas makes those reductions, for which a thread does
// not wait, but only in a kernel without fences, and the record has one.
absl::flat_hash_set<const Instruction*> AtomicsThatAreReductions(const Program& program) {
  absl::flat_hash_set<int> read;
  const bool has_fence = program.AnyInstruction([&](const Instruction& instruction) {
    ForEachSource(instruction, [&](int id) { read.insert(id); });
    return IsOneOf(instruction.opcode, {"fence", "membar"});
  });
  absl::flat_hash_set<const Instruction*> found;
  for (const Instruction& atomic : program.kernel().body) {
    if (has_fence || atomic.opcode != "atom" || atomic.operands.size() < 3 ||
        atomic.FirstSpace() != Space::kGlobal)
      continue;
    bool is_reduction = std::ranges::none_of(atomic.modifiers, [](std::string_view modifier) {
      return IsOneOf(modifier, {".cas", ".exch", ".acquire", ".acq_rel"});
    });
    ForEachResult(atomic, [&](int id) { is_reduction &= !read.contains(id); });
    if (is_reduction) found.insert(&atomic);
  }
  return found;
}

class ModuleWriter {
 public:
  ModuleWriter(const Program& program, const Plan& plan, CheckedKernel& kernel)
      : program_(program), plan_(plan), kernel_(kernel) {
    for (size_t i = 0; i < program.functions.size(); ++i)
      writers_.emplace_back(program, plan, names_);
  }

  void Write(const Module& module) {
    std::vector<std::string> bodies(program_.functions.size());
    // Every call passes the values that any device function uses. A trial finds those.
    for (int function = 1; function < std::ssize(bodies); ++function) {
      CodeWriter trial(program_, plan_, names_);
      WriteBody(function, trial);
    }
    for (const auto& [word, name] : names_.all()) {
      if (OwnerOf(word) == Program::kKernel) passed_values_.push_back(name);
    }
    for (int function = 0; function < std::ssize(bodies); ++function)
      bodies[function] = WriteBody(function, writers_[function]);

    for (int function = 0; function < std::ssize(bodies); ++function) {
      if (!program_.functions[function].has_body) continue;
      const std::string prologue = WritePrologue(function);
      bodies[function] =
          absl::StrCat("\n{\n", Declarations(function), prologue, bodies[function], "}\n");
    }
    for (const int most_registers : RegisterLimits(program_, plan_.options())) {
      if (!kernel_.ptx.empty()) kernel_.leaner_ptx.push_back(std::move(kernel_.ptx));
      kernel_.ptx = Header(module);
      for (int function = 0; function < std::ssize(bodies); ++function) {
        if (program_.functions[function].has_body)
          absl::StrAppend(&kernel_.ptx, "\n", Signature(function, most_registers),
                          bodies[function]);
      }
    }
  }

 private:
  std::string Header(const Module& module) const {
    std::vector<std::string_view> targets = module.targets;
    std::erase(targets, "debug");  // The debug sections are left out.
    std::string text =
        absl::StrCat(".version ", module.version / 10, ".", module.version % 10, "\n.target ",
                     absl::StrJoin(targets, ", "), "\n.address_size 64\n\n");
    for (const std::string_view pragma : module.pragmas) absl::StrAppend(&text, pragma, "\n");
    text += VariablesOf(kNone);
    for (int function = 1; function < std::ssize(program_.functions); ++function)
      absl::StrAppend(&text, Signature(function), ";\n");
    return text;
  }

  std::string Signature(int index, int most_registers = 0) const {
    const Function& function = program_.functions[index];
    const auto declare = [&](const std::vector<Operand>& operands) {
      std::vector<std::string> list;
      list.reserve(operands.size());
      for (const Operand& operand : operands) {
        list.push_back(operand.kind == Operand::kVariable ? DeclarationOf(program_, operand.id)
                                                          : RegisterDeclaration(operand.id));
      }
      return list;
    };
    std::vector<std::string> parameters = declare(function.parameters);
    if (index == Program::kKernel) {
      parameters.push_back(absl::StrCat(".param .align 8 .b8 ", kAddedParameter, "[",
                                        kernel_.added_words.size() * sizeof(uint64_t), "]"));
    } else if (function.has_body) {
      for (const std::string& name : passed_values_) parameters.push_back(".reg .b64 " + name);
      for (const int node : plan_.tags().PassedTo(index))
        parameters.push_back(".reg .b32 " + TagName({node}));
    }
    std::string text =
        absl::StrCat(function.linkage, index == Program::kKernel ? " .entry " : " .func ");
    if (!function.results.empty())
      absl::StrAppend(&text, "(", absl::StrJoin(declare(function.results), ", "), ") ");
    absl::StrAppend(&text, function.name, "(\n\t", absl::StrJoin(parameters, ",\n\t"), ")");
    const bool limits_registers = index == Program::kKernel && most_registers != 0;
    for (const Function::Directive& directive : function.directives) {
      if (!limits_registers || directive.name != ".maxnreg")
        absl::StrAppend(&text, "\n", directive.text);
    }
    if (limits_registers) absl::StrAppend(&text, "\n.maxnreg ", most_registers);
    return text;
  }

  std::string RegisterDeclaration(int id) const {
    return absl::StrCat(".reg ", program_.registers[id].type, " ", RegisterName(id));
  }

  bool IsInSignature(int function, Operand::Kind kind, int id) const {
    const auto is_it = [&](const Operand& operand) {
      return operand.kind == kind && operand.id == id;
    };
    return function != kNone &&
           (std::ranges::any_of(program_.functions[function].parameters, is_it) ||
            std::ranges::any_of(program_.functions[function].results, is_it));
  }

  std::string VariablesOf(int function) const {
    std::string text;
    for (int id = 0; id < std::ssize(program_.variables); ++id) {
      if (program_.variables[id].function == function && plan_.RelocatedRoot(id) == kNone &&
          !IsInSignature(function, Operand::kVariable, id)) {
        absl::StrAppend(&text, DeclarationOf(program_, id), ";\n");
      }
    }
    return text;
  }

  std::string Declarations(int function) const {
    std::string text = VariablesOf(function);
    for (int id = 0; id < std::ssize(program_.registers); ++id) {
      if (program_.registers[id].function == function &&
          !IsInSignature(function, Operand::kRegister, id)) {
        absl::StrAppend(&text, "\t", RegisterDeclaration(id), ";\n");
      }
    }
    for (const auto& [word, name] : names_.all()) {
      if (OwnerOf(word) == function) absl::StrAppend(&text, "\t.reg .b64 ", name, ";\n");
    }
    for (const int node : plan_.tags().SetIn(function))
      absl::StrAppend(&text, "\t.reg .b32 ", TagName({node}), ";\n");
    return text + writers_[function].declarations();
  }

  // The function that sets a value.
  int OwnerOf(const AddedWord& word) const {
    if (word.kind == AddedWord::kRecordAddress) return Program::kKernel;
    const int variable = plan_.BaseOfRoot(word.root).variable;
    return std::max(variable != kNone ? program_.variables[variable].function : kNone,
                    Program::kKernel);
  }

  std::string WritePrologue(int function) {
    CodeWriter& out = writers_[function];
    names_.Record();  // So that the added parameter is never empty.
    for (const auto& [word, name] : names_.all()) {
      if (OwnerOf(word) != function) continue;
      if (word.kind == AddedWord::kRecordAddress || IsFromHost(kernel_.roots[word.root].kind)) {
        out.Add("ld.param.u64 ", name, ", [", kAddedParameter, "+",
                kernel_.added_words.size() * sizeof(uint64_t), "]");
        kernel_.added_words.push_back(word);
      } else if (word.kind == AddedWord::kRootBegin) {
        out.Add("mov.u64 ", name, ", ",
                VariableName(program_, plan_.BaseOfRoot(word.root).variable));
      } else if (kernel_.roots[word.root].kind == Root::kDynamicShared) {
        out.Add("cvt.u64.u32 ", name, ", ", out.Compute(".b32", "mov.u32", "%dynamic_smem_size"));
      } else {
        out.Add("mov.u64 ", name, ", ", kernel_.roots[word.root].bytes);
      }
    }
    for (const int node : plan_.tags().SetIn(function))
      out.Add("mov.b32 ", TagName({node}), ", ", kNone);
    return out.TakeCode();
  }

  std::string WriteBody(int function, CodeWriter& out) {
    std::multimap<int, int> delayed;
    for (const auto& [instruction, place] : plan_.delays(function))
      delayed.emplace(place, instruction);
    auto batch = plan_.batches(function).begin();
    for (int index = 0; index < std::ssize(program_.functions[function].body); ++index) {
      if (plan_.delays(function).contains(index)) continue;
      std::string after;
      if (batch != plan_.batches(function).end() && batch->front().instruction == index)
        after = WriteChecks(*batch++, function, plan_, out);
      WriteInstruction(function, index, out);
      if (!after.empty()) out.AddLabel(after);
      WriteTagUpdates(function, index, out);
      for (auto [next, end] = delayed.equal_range(index); next != end; ++next) {
        WriteInstruction(function, next->second, out);
        WriteTagUpdates(function, next->second, out);
      }
    }
    // A function may end without a `ret`, and the code out of line comes next.
    out.Add("ret");
    return out.TakeCode();
  }

  void WriteTagUpdates(int function, int index, CodeWriter& out) {
    const Instruction& instruction = program_.functions[function].body[index];
    for (const TagUpdate& update : plan_.tags().UpdatesAfter(function, index)) {
      const std::string choice = update.is_select
                                     ? absl::StrCat(", ", TagName(update.otherwise), ", ",
                                                    out.Text(instruction.operands[3], RegisterName))
                                     : "";
      out.Add(out.GuardOf(instruction), update.is_select ? "selp.b32 " : "mov.b32 ",
              TagName({update.node}), ", ", TagName(update.value), choice);
    }
  }

  void WriteInstruction(int function, int index, CodeWriter& out) {
    const Instruction& original = program_.functions[function].body[index];
    if (IsAboutNextLoad(original)) return;
    if (reductions_.contains(&original)) {
      Instruction reduction = original;
      reduction.opcode = "red";
      reduction.operands.erase(reduction.operands.begin());
      return out.Copy(reduction, RegisterName);
    }
    const bool is_call =
        original.opcode == "call" && program_.functions[CallOf(original).callee].has_body;
    const bool must_round = !plan_.may_fuse() && IsFusable(original);
    if (!is_call && !must_round) return out.Copy(original, RegisterName);
    Instruction changed = original;
    std::vector<std::string> added;
    if (must_round) {
      changed.modifiers.insert(changed.modifiers.begin(), ".rn");
    } else {
      added = passed_values_;
      for (const int node : plan_.tags().PassedTo(CallOf(original).callee))
        added.push_back(TagName(plan_.tags().ArgumentOf(function, index, node)));
      for (const std::string& text : added) changed.operands[2].parts.push_back({.text = text});
    }
    out.Copy(changed, RegisterName);
  }

  const Program& program_;
  const Plan& plan_;
  const absl::flat_hash_set<const Instruction*> reductions_ = AtomicsThatAreReductions(program_);
  CheckedKernel& kernel_;
  ValueNames names_;
  std::deque<CodeWriter> writers_;
  std::vector<std::string> passed_values_;
};

}  // namespace

void WriteModule(const Module& module, const Program& program, const Plan& plan,
                 CheckedKernel& kernel) {
  ModuleWriter(program, plan, kernel).Write(module);
}

}  // namespace cuvet::ptx
