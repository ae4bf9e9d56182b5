#include "core/ptx/rewriter.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/processor.h"
#include "core/ptx/record.h"
#include "core/ptx/rewrite/module_writer.h"
#include "core/ptx/rewrite/plan.h"
#include "core/ptx/syntax/parser.h"

namespace cuvet::ptx {
namespace {

// Later versions may have instructions that look like known ones, but access memory differently.
constexpr int kNewestMajorVersion = 9;

// PTX 8.1 has raised the limit on a kernel's parameters.
uint64_t MostParameterBytes(const Module& module) { return module.version >= 81 ? 32764 : 4096; }

bool IsOutOfReach(const Variable& variable) {
  if (variable.space == Space::kParam) return variable.function == kNone;
  const Root::Kind kind = RootKindOf(variable);
  // With a size, it is an array of another translation unit.
  if (kind == Root::kDynamicShared) return variable.bytes != 0;
  // The driver finds only the module's own variables by name.
  return kind == Root::kModuleVariable && variable.function != kNone;
}

// Whether only the running kernel knows how much stack it needs. CUDA then gives it a fixed amount,
// which may be too little for the copy's larger frames.
bool HasUnboundedStack(const Program& program) {
  // A function is bounded once all that it calls are, which never comes about in a recursion.
  std::vector<bool> is_bounded(program.functions.size());
  const auto is_open = [&](const Instruction& instruction) {
    return instruction.opcode == "alloca" ||
           (instruction.opcode == "call" && !is_bounded[CallOf(instruction).callee]);
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t index = is_bounded.size(); index-- > 0;) {
      if (is_bounded[index] || std::ranges::any_of(program.functions[index].body, is_open))
        continue;
      is_bounded[index] = changed = true;
    }
  }
  return !is_bounded[Program::kKernel];
}

// Whether the program still works in a module of its own.
absl::Status CheckThatItCanMove(const Program& program) {
  for (const Function& function : program.functions) {
    // The driver provides these, and their state belongs to the context.
    if (!function.has_body &&
        !IsOneOf(function.name, {"vprintf", "__assertfail", "malloc", "free"})) {
      return absl::UnimplementedError(
          absl::StrCat("it calls ", function.name, ", which its PTX does not define"));
    }
  }
  if (const auto variable = std::ranges::find_if(program.variables, IsOutOfReach);
      variable != program.variables.end())
    return absl::UnimplementedError(
        absl::StrCat("a copy could not reach the memory of ", variable->name));
  if (HasUnboundedStack(program))
    return absl::UnimplementedError("it recurses or calls alloca, and a copy needs more stack");
  // A copy reads the original's constants from global memory.
  if (program.AnyInstruction([](const Instruction& instruction) {
        return instruction.Has(".const") && instruction.opcode != "ld" &&
               (instruction.opcode != "cvta" || instruction.Bytes() != sizeof(uint64_t));
      })) {
    return absl::UnimplementedError("it depends on which addresses are in constant memory");
  }
  return absl::OkStatus();
}

SourceLines SourceOf(const Instruction& instruction, const Program& program, const Module& module,
                     const PtxSource& source) {
  if (const auto found = source.source_lines.find(instruction.ptx_line);
      found != source.source_lines.end()) {
    return found->second;
  }
  SourceLines lines;
  for (int index = instruction.location; index != kNone;
       index = program.locations[index].inlined_at) {
    const Location& location = program.locations[index];
    const auto file = module.files.find(location.file);
    if (file == module.files.end() || location.line == 0) continue;
    const std::string_view path = file->second.substr(1, file->second.size() - 2);
    lines.push_back({.line = location.line});
    if (!absl::CUnescape(path, &lines.back().file)) lines.back().file = path;
  }
  return lines;
}

}  // namespace

absl::StatusOr<CheckedKernel> MakeCheckedKernel(const PtxSource& source, const Module& module,
                                                std::string_view kernel,
                                                const RewriteOptions& options) {
  if (module.version / 10 > kNewestMajorVersion)
    return absl::UnimplementedError("its PTX is of a newer version than cuvet knows");
  const absl::StatusOr<Program> program = ParseKernel(module, kernel);
  if (!program.ok()) return program.status();
  if (absl::Status status = CheckThatItCanMove(*program); !status.ok()) return status;

  CheckedKernel checked;
  const Plan plan(*program, options, source.options.may_fuse_multiply_and_add, checked);
  if (!plan.obstacle().empty()) return absl::UnimplementedError(plan.obstacle());
  if (checked.sites.size() >= 1 << Record::kSiteBits)
    return absl::OutOfRangeError("it has too many accesses");
  for (size_t site = 0; site < checked.sites.size(); ++site)
    checked.sites[site].source =
        SourceOf(*plan.site_instructions()[site], *program, module, source);
  WriteModule(module, *program, plan, checked);

  const uint64_t offset = RoundUpTo(8, program->ParameterBytes());
  if (offset + checked.added_words.size() * sizeof(uint64_t) > MostParameterBytes(module))
    return absl::OutOfRangeError("its parameters leave no room for their bounds");
  checked.added_offset = offset;
  return checked;
}

}  // namespace cuvet::ptx
