#include "core/ptx/rewrite/plan.h"

#include <algorithm>
#include <set>

#include "core/ptx/analysis/products.h"
#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

// A longer batch computes more addresses early, and needs more registers for them.
constexpr size_t kLongestBatch = 64;
constexpr size_t kMostRepeats = 24;  // Instructions that are repeated for one value.

// nvcc puts even a constant stride of a wmma tile into a register. A length that is known lets the
// access join a group, or be proven safe.
void FoldConstantLength(Access& access, const Definitions& definitions, int use) {
  const int writer = access.units != nullptr ? definitions.Reaching(access.units->id, use) : kNone;
  if (writer == kNone) return;
  const Instruction& move = definitions.at(writer);
  if (move.opcode != "mov" || !move.operands[0].IsPlainRegister() ||
      move.operands[1].kind != Operand::kInteger || move.operands[1].value == 0)
    return;
  access.bytes += static_cast<uint32_t>(move.operands[1].value) * access.bytes_per_unit;
  access.units = nullptr;
}

std::vector<AddressReader> ReadersOf(const Program& program,
                                     std::span<const Definitions> definitions) {
  std::vector<AddressReader> readers;
  readers.reserve(definitions.size());
  for (const Definitions& function : definitions) readers.emplace_back(program, function);
  return readers;
}

// Whether the value of a register at `use` can be computed earlier in its basic block, just before
// `start`, by repeating a few of the instructions in between. ptxas merges each repeat with its
// original, so this adds no machine code. Adds those instructions to `repeats`.
bool CanHoist(const AddressReader& reader, int start, int id, int use, std::set<int>& repeats) {
  const int writer = reader.definitions().LastSince(start, id, use);
  if (writer == kNone || !repeats.insert(writer).second) return true;
  if (repeats.size() > kMostRepeats) return false;
  const Instruction& instruction = reader.definitions().at(writer);
  if (instruction.opcode == "ld") {
    return !instruction.guard && instruction.operands[0].IsPlainRegister() &&
           instruction.operands[1].parts[0].kind == Operand::kVariable &&
           reader.KernelParameterLoadedBy(writer);
  }
  return IsRepeatable(instruction) &&
         std::ranges::all_of(std::span(instruction.operands).subspan(1),
                             [&](const Operand& source) {
                               return source.kind != Operand::kRegister ||
                                      CanHoist(reader, start, source.id, writer, repeats);
                             });
}

}  // namespace

Root::Kind RootKindOf(const Variable& variable) {
  if (variable.space == Space::kLocal) return Root::kLocalArrays;
  if (variable.space == Space::kShared)
    return variable.is_extern ? Root::kDynamicShared : Root::kSharedArray;
  // NVVM's and Triton's names for strings and tables. Nothing writes them, so a copy has its own.
  const bool is_literal =
      variable.space == Space::kGlobal && !variable.is_extern &&
      StartsWithAny(variable.name, {"$str", "_$_str", "__unnamed_", "__cudart_", "assertMessage_",
                                    "assertFile_", "assertFunc_", "printfFormat_"});
  return is_literal ? Root::kLiteral : Root::kModuleVariable;
}

Plan::Plan(const Program& program, const RewriteOptions& options, bool may_fuse,
           CheckedKernel& kernel)
    : program_(program),
      options_(options),
      may_fuse_(may_fuse),
      kernel_(kernel),
      definitions_(program.functions.begin(), program.functions.end()),
      readers_(ReadersOf(program, definitions_)),
      graph_(FindFlows(program, readers_)),
      origins_(program, graph_),
      tags_(graph_, origins_),
      batches_(program.functions.size()) {
  for (int id = 0; id < std::ssize(program.variables); ++id) {
    const Variable& variable = program.variables[id];
    if (variable.space != Space::kParam && RootKindOf(variable) == Root::kModuleVariable)
      relocated_roots_[id] = RootOf(origins_.BaseOfVariable(id));
  }
  for (int function = 0; function < std::ssize(program.functions); ++function)
    PlanFunction(function);
}

int Plan::RelocatedRoot(int variable) const {
  const auto found = relocated_roots_.find(variable);
  return found != relocated_roots_.end() ? found->second : kNone;
}

void Plan::PlanFunction(int function) {
  const std::vector<Instruction>& body = program_.functions[function].body;
  UpperBounds upper_bounds(program_, definitions_[function], options_.block);
  Products products(program_.functions[function], definitions_[function]);
  if (may_fuse_ && products.has_distant_sum_of_constant())
    obstacle_ = "a copy would round a product of a __constant__ value differently";
  std::vector<Batch>& batches = batches_[function];
  for (int index = 0; index < std::ssize(body); ++index) {
    if (readers_[function].KernelParameterLoadedBy(index)) continue;
    Batch checks;
    for (Access& access : AccessesOf(program_, body[index])) {
      FoldConstantLength(access, definitions_[function], index);
      if (std::optional<Check> check = PlanAccess(function, index, access, upper_bounds))
        checks.push_back(*std::move(check));
    }
    if (checks.empty()) continue;
    const auto can_join = [&](const Check& check) {
      return CanJoin(batches.back(), check, function);
    };
    if (batches.empty() || !std::ranges::all_of(checks, can_join)) {
      if (may_fuse_ && !products.AllowBranchesAt(index)) {
        for (const Check& check : checks) ++CoverageOf(check.access).unchecked;
        continue;
      }
      batches.emplace_back();
    }
    for (Check& check : checks) {
      AddSites(check, body[index]);
      batches.back().push_back(std::move(check));
    }
  }
  delays_.push_back(products.delays());
}

std::optional<Check> Plan::PlanAccess(int function, int instruction, const Access& access,
                                      UpperBounds& upper_bounds) {
  const Operand* pointer = access.address != nullptr ? &access.address->parts[0] : nullptr;
  std::set<int> bases;
  if (pointer != nullptr && pointer->IsPlainRegister()) bases = origins_.BasesOf(pointer->id);
  if (pointer != nullptr && pointer->kind == Operand::kVariable)
    bases = {origins_.BaseOfVariable(pointer->id)};

  Check check = {.instruction = instruction, .access = access};
  for (const int base : bases) {
    if (base == kNone) continue;
    if (CanCheck(base, access, function)) {
      check.candidates.push_back({base});
    } else {
      check.is_complete = false;
    }
  }
  // Such an address may be an offset into the original's constants, and no global address.
  if (access.space == Space::kConst && (bases.empty() || check.candidates.size() < bases.size()))
    obstacle_ = "it reads constant memory through a pointer of unknown origin";
  if (check.candidates.empty()) {
    ++CoverageOf(access).unchecked;
    return std::nullopt;
  }
  if (bases.size() > 1) {
    check.tag = tags_.Require(pointer->id);
    check.form = {.index = pointer->id, .constant = access.address->value};
  } else if (IsProvenSafe(*bases.begin(), access, upper_bounds)) {
    ++CoverageOf(access).proven;
    kernel_.largest_block = options_.block;
    return std::nullopt;
  } else {
    check.form = FormOf(*bases.begin(), access, function, instruction);
  }
  check.anchor = readers_[function].AnchorOf(check.form, instruction);
  return check;
}

void Plan::AddSites(Check& check, const Instruction& instruction) {
  ++CoverageOf(check.access).checked;
  for (Check::Candidate& candidate : check.candidates) {
    candidate.root = RootOf(candidate.base);
    candidate.site = static_cast<int>(kernel_.sites.size());
    kernel_.sites.push_back({.kind = check.access.kind,
                             .bytes = check.access.units == nullptr ? check.access.bytes : 0,
                             .root = candidate.root,
                             .ptx_line = instruction.ptx_line});
    site_instructions_.push_back(&instruction);
  }
}

Coverage& Plan::CoverageOf(const Access& access) {
  return HasShortAddresses(access.space) ? kernel_.shared_and_local : kernel_.global;
}

bool Plan::CanCheck(int base, const Access& access, int function) const {
  const int id = origins_.base(base).variable;
  const Variable argument = {.space = Space::kGlobal};
  const Variable& variable = id != kNone ? program_.variables[id] : argument;
  const bool is_visible = variable.function <= Program::kKernel || variable.function == function;
  return is_visible && variable.space != Space::kParam &&
         (access.space == Space::kGeneric || access.space == variable.space);
}

bool Plan::IsProvenSafe(int base, const Access& access, UpperBounds& upper_bounds) {
  const int id = origins_.base(base).variable;
  if (id == kNone || access.units != nullptr || access.address->value < 0) return false;
  const std::optional<int64_t> offset = upper_bounds.LargestOffset(access.address->parts[0], id);
  if (!offset) return false;
  const uint64_t end = *offset + access.address->value + access.bytes;
  if (RootKindOf(program_.variables[id]) != Root::kDynamicShared)
    return end <= program_.variables[id].bytes;
  if (end > options_.dynamic_shared_bytes) return false;
  kernel_.least_dynamic_shared_bytes = std::max<uint32_t>(kernel_.least_dynamic_shared_bytes, end);
  return true;
}

AddressForm Plan::FormOf(int base, const Access& access, int function, int instruction) const {
  const AddressReader& reader = readers_[function];
  const Base& origin = origins_.base(base);
  if (relocated_roots_.contains(origin.variable))
    return reader.SplitIndex(*access.address, instruction, {origin.variable});
  if (origin.words.size() == 1) {
    const auto [parameter, offset] = origin.words[0];
    return reader.SplitIndex(*access.address, instruction, {parameter, offset});
  }
  return reader.SplitConstant(*access.address, instruction);
}

bool Plan::CanJoin(const Batch& batch, const Check& check, int function) const {
  // Only one instruction can be jumped over.
  if (options_.skips_bad_accesses || batch.size() >= kLongestBatch) return false;
  const Definitions& definitions = definitions_[function];
  const int start = batch.front().instruction;
  if (!definitions.AreInOneBlock(start, check.instruction)) return false;
  const auto can_hoist = [&](int id) {
    std::set<int> repeats;
    return CanHoist(readers_[function], start, id, check.instruction, repeats);
  };
  // A pointer that is computed early lacks its tag.
  if (check.tag && definitions.LastSince(start, check.form.index, check.instruction) != kNone)
    return false;
  return can_hoist(check.form.index) &&
         std::ranges::all_of(
             SwitchesOf(check.access, definitions.at(check.instruction)),
             [&](const Operand* operand) { return operand == nullptr || can_hoist(operand->id); });
}

int Plan::RootOf(int base) {
  const auto known = std::ranges::find(root_bases_, base);
  if (known != root_bases_.end()) return static_cast<int>(known - root_bases_.begin());
  Root root = {.words = WordsOf(base)};
  if (const int id = origins_.base(base).variable; id != kNone) {
    root.kind = RootKindOf(program_.variables[id]);
    root.name = program_.variables[id].name;
    root.bytes = program_.variables[id].bytes;
  } else {
    std::set<Root::Addend> addends;
    for (const auto& [addend, factor] : origins_.AddendsOf(base)) {
      for (const ArgumentWord word : WordsOf(addend)) addends.insert({word, factor});
    }
    root.addends.assign(addends.begin(), addends.end());
  }
  kernel_.roots.push_back(std::move(root));
  root_bases_.push_back(base);
  return static_cast<int>(root_bases_.size() - 1);
}

std::vector<ArgumentWord> Plan::WordsOf(int base) const {
  const std::vector<Operand>& parameters = program_.kernel().parameters;
  std::vector<ArgumentWord> words;
  for (const auto& [variable, offset] : origins_.base(base).words) {
    const auto parameter = std::ranges::find(parameters, variable, &Operand::id);
    words.push_back(
        {static_cast<int>(parameter - parameters.begin()), static_cast<uint32_t>(offset)});
  }
  return words;
}

}  // namespace cuvet::ptx
