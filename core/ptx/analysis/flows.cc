#include "core/ptx/analysis/flows.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/ptx/syntax/opcodes.h"

namespace cuvet::ptx {
namespace {

// A mask up to this leaves a small number. One that clears no more than this aligns a pointer.
constexpr uint64_t kLargestAlignmentMask = 0xffff;

// The registers that a load or store moves.
std::span<const Operand> ElementsOf(const Operand& operand) {
  return operand.kind == Operand::kVector ? operand.parts : std::span(&operand, 1);
}

// Whether this is a Triton kernel that keeps nothing in shared memory for later. One that
// prefetches into it might keep pointers there.
bool HasOnlyExchanges(const Program& program) {
  return std::ranges::count(program.variables, "global_smem", &Variable::name) != 0 &&
         !program.AnyInstruction(
             [](const Instruction& instruction) { return instruction.opcode == "cp"; });
}

class FlowFinder {
 public:
  FlowFinder(const Program& program, std::span<const AddressReader> readers)
      : program_(program), readers_(readers) {
    graph_.node_count = static_cast<int>(program.registers.size());
    number_ = Add({Flow::kNumber, NewNode()});
    loaded_ = Add({Flow::kLoad, NewNode()});
  }

  FlowGraph Find() && {
    ForEachInstruction(&FlowFinder::NoteCallWords);
    ForEachInstruction(&FlowFinder::AddFlows);
    instruction_ = kNone;
    for (function_ = 0; function_ < std::ssize(program_.functions); ++function_) {
      for (const Operand& parameter : program_.functions[function_].parameters) {
        if (parameter.kind == Operand::kRegister) Add({Flow::kLoad, parameter.id});
      }
    }
    return std::move(graph_);
  }

 private:
  // The nodes for the parts of a .param variable, by offset and size.
  using Words = std::map<std::pair<int64_t, int>, int>;

  void ForEachInstruction(void (FlowFinder::*visit)(const Instruction&)) {
    for (function_ = 0; function_ < std::ssize(program_.functions); ++function_) {
      const std::vector<Instruction>& body = program_.functions[function_].body;
      for (instruction_ = 0; instruction_ < std::ssize(body); ++instruction_)
        (this->*visit)(body[instruction_]);
    }
  }

  int NewNode() { return graph_.node_count++; }

  int Add(Flow flow) {
    flow.function = function_;
    flow.instruction = instruction_;
    graph_.flows.push_back(flow);
    return flow.result;
  }

  int NodeOf(const Operand& operand) {
    if (operand.IsPlainRegister()) return operand.id;
    if (operand.kind == Operand::kVariable)
      return Add({.rule = Flow::kAddress, .result = NewNode(), .place = {operand.id}});
    if (operand.kind != Operand::kRegister && operand.parts.empty()) return number_;
    const int node = NewNode();
    AddMix(node, operand);
    return node;
  }

  void AddMix(int result, const Operand& source) {
    source.ForEach([&](const Operand& part) {
      if (part.kind == Operand::kRegister) Add({Flow::kMix, result, part.id});
      if (part.kind == Operand::kVariable) Add({Flow::kMix, result, NodeOf(part)});
    });
  }

  // Visits each element of an ld.param or st.param that names its variable.
  static bool ForEachWord(const Instruction& instruction,
                          absl::FunctionRef<void(const Operand&, const Place&, int bytes)> visit) {
    if (!IsOneOf(instruction.opcode, {"ld", "st"}) || instruction.FirstSpace() != Space::kParam)
      return false;
    const bool is_load = instruction.opcode == "ld";
    const Operand& address = instruction.operands[is_load ? 1 : 0];
    if (address.parts[0].kind != Operand::kVariable) return false;
    const int bytes = TypeBits(instruction.Type()) / 8;
    Place place = {address.parts[0].id, address.value};
    for (const Operand& element : ElementsOf(instruction.operands[is_load ? 0 : 1])) {
      visit(element, place, bytes);
      place.offset += bytes;
    }
    return true;
  }

  void NoteCallWords(const Instruction& instruction) {
    ForEachWord(instruction, [&](const Operand&, const Place& place, int bytes) {
      Words& words = (instruction.opcode == "ld" ? loads_ : stores_)[place.variable];
      words.try_emplace({place.offset, bytes}, NewNode());
    });
    for (const Operand& operand : instruction.operands) {
      if (operand.kind == Operand::kVariable) address_taken_.insert(operand.id);
    }
    if (instruction.opcode != "call") return;
    const Call call = CallOf(instruction);
    for (size_t i = 0; i < call.results.size(); ++i) {
      const Operand& formal = program_.functions[call.callee].results[i];
      if (call.results[i].kind != Operand::kVariable) continue;
      const bool is_first = returned_from_.emplace(call.results[i].id, formal.id).second;
      if (!is_first || formal.kind != Operand::kVariable)
        returned_from_[call.results[i].id] = kNone;
    }
  }

  // The node for what was stored to a .param variable, provided that it was stored whole.
  int StoredWord(int variable, int64_t offset, int bytes) {
    int node = loaded_;
    for (const auto& [range, stored] : stores_[variable]) {
      const auto [start, length] = range;
      if (start >= offset + bytes || start + length <= offset) continue;
      if (start != offset || length != bytes) return loaded_;
      node = stored;
    }
    return address_taken_.contains(variable) ? loaded_ : node;
  }

  void AddCallFlows(const Call& call) {
    const Function& callee = program_.functions[call.callee];
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      if (callee.parameters[i].kind != Operand::kVariable) continue;
      const Operand& actual = call.arguments[i];
      for (const auto& [range, node] : loads_[callee.parameters[i].id]) {
        const int word = actual.kind == Operand::kVariable
                             ? StoredWord(actual.id, range.first, range.second)
                             : loaded_;
        Add({.rule = Flow::kArgument, .result = node, .first = word, .callee = call.callee});
      }
    }
    for (const Operand& result : call.results) {
      if (result.kind == Operand::kRegister) Add({Flow::kLoad, result.id});
    }
  }

  void AddCallWordFlow(const Operand& element, const Place& place, int bytes, bool is_load) {
    const std::pair range = {place.offset, bytes};
    if (!is_load) {
      Add({Flow::kCopy, stores_[place.variable][range], NodeOf(element)});
    } else if (element.kind != Operand::kRegister) {
      return;
    } else if (const auto formal = returned_from_.find(place.variable);
               formal != returned_from_.end()) {
      Add({Flow::kBlindCopy, element.id, StoredWord(formal->second, place.offset, bytes)});
    } else {
      const bool may_change =
          address_taken_.contains(place.variable) || !stores_[place.variable].empty();
      Add({Flow::kCopy, element.id, may_change ? loaded_ : loads_[place.variable][range]});
    }
  }

  void AddParameterFlows(const Instruction& load, Place place) {
    const int bits = TypeBits(load.Type());
    for (const Operand& element : ElementsOf(load.operands[0])) {
      const bool is_word =
          bits == 64 && place.offset >= 0 &&
          place.offset + 8 <= static_cast<int64_t>(program_.variables[place.variable].bytes);
      if (element.kind == Operand::kRegister)
        Add({.rule = is_word ? Flow::kParameter : Flow::kNumber,
             .result = element.id,
             .place = place});
      place.offset += bits / 8;
    }
  }

  void AddFlows(const Instruction& instruction) {
    if (instruction.opcode == "call") return AddCallFlows(CallOf(instruction));
    if (const std::optional<Place> place =
            readers_[function_].KernelParameterLoadedBy(instruction_))
      return AddParameterFlows(instruction, *place);
    const auto add_word = [&](const Operand& element, const Place& place, int bytes) {
      AddCallWordFlow(element, place, bytes, instruction.opcode == "ld");
    };
    if (ForEachWord(instruction, add_word) || AddArithmeticFlow(instruction) ||
        AddExchangeFlows(instruction)) {
      return;
    }
    const std::vector<Operand>& operands = instruction.operands;
    const bool is_load = std::ranges::count(operands, Operand::kAddress, &Operand::kind) != 0;
    const bool is_float = IsFloatType(instruction.Type());
    int mixed = kNone;
    ForEachResult(instruction, [&](int id) {
      const int bits = program_.registers[id].bits();
      if (is_load || is_float || bits < 32 || instruction.opcode == "rem") {
        Add({is_load && bits >= 64 ? Flow::kLoad : Flow::kNumber, id});
        return;
      }
      if (mixed == kNone) {
        mixed = Add({Flow::kNumber, NewNode()});
        for (size_t i = 1; i < operands.size(); ++i) AddMix(mixed, operands[i]);
      }
      Add({Flow::kCopy, id, mixed});
    });
  }

  // Triton changes which thread holds which element by storing a tensor to shared memory and
  // loading it straight back. It does so with the addresses of most scatters. Returns true for such
  // a load.
  bool AddExchangeFlows(const Instruction& instruction) {
    if (!has_only_exchanges_ || instruction.FirstSpace() != Space::kShared) return false;
    const bool is_nearby =
        exchange_.function == function_ &&
        readers_[function_].definitions().AreInOneBlock(exchange_.start, instruction_);
    const bool is_wide = TypeBits(instruction.Type()) == 64;
    if (IsOneOf(instruction.opcode, {"ld", "ldmatrix"})) {
      exchange_.is_being_read = true;
      if (!is_nearby || !is_wide) return false;
      ForEachResult(instruction, [&](int id) { Add({Flow::kBlindCopy, id, exchange_.node}); });
      return true;
    }
    if (!is_nearby || exchange_.is_being_read) exchange_ = {function_, instruction_, NewNode()};
    if (instruction.opcode != "st" || !is_wide) {
      Add({Flow::kLoad, exchange_.node});
      return false;
    }
    for (const Operand& element : ElementsOf(instruction.operands[1]))
      Add({Flow::kCopy, exchange_.node, NodeOf(element)});
    return false;
  }

  // Returns false for an instruction that no rule but kMix describes.
  bool AddArithmeticFlow(const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const std::vector<Operand>& operands = instruction.operands;
    if (operands.size() < 2 || !operands[0].IsPlainRegister() || !IsPlainInteger(instruction) ||
        program_.registers[operands[0].id].bits() < 32 || instruction.Has(".hi")) {
      return false;
    }
    const int result = operands[0].id;
    const auto node = [&](int index) { return NodeOf(operands[index]); };
    const bool has_literal = operands.size() > 2 && operands[2].kind == Operand::kInteger;
    const int64_t literal = has_literal ? operands[2].value : 0;
    if (opcode == "mov") {
      Add({Flow::kCopy, result, node(1)});
    } else if (opcode == "cvta") {
      Add({Flow::kConvert, result, node(1)});
    } else if (opcode == "cvt" && TypeBits(instruction.modifiers[0]) >= 32) {
      const bool is_wide = TypeBits(instruction.modifiers[0]) == 64 && instruction.Bytes() == 8;
      Add({is_wide ? Flow::kCopy : Flow::kTruncate, result, node(1)});
    } else if (IsOneOf(opcode, {"add", "or", "xor"})) {
      Add({Flow::kAdd, result, node(1), node(2)});
    } else if (opcode == "sub") {
      Add({Flow::kSubtract, result, node(1), node(2)});
    } else if (opcode == "selp") {
      Add({Flow::kSelect, result, node(1), node(2)});
    } else if (IsOneOf(opcode, {"min", "max"})) {
      const int either = Add({Flow::kCopy, NewNode(), node(1)});
      Add({Flow::kCopy, either, node(2)});
      Add({Flow::kBlindCopy, result, either});
    } else if (opcode == "mul" || opcode == "mad") {
      const int product = opcode == "mul" ? result : NewNode();
      if (has_literal) {
        Add({.rule = Flow::kMultiply, .result = product, .first = node(1), .factor = literal});
      } else {
        const int mixed = Add({Flow::kMix, NewNode(), node(1)});
        Add({Flow::kMix, mixed, node(2)});
        Add({Flow::kCopy, product, mixed});
      }
      if (opcode == "mad") Add({Flow::kAdd, result, product, node(3)});
    } else if (has_literal && IsOneOf(opcode, {"shl", "shr", "div"})) {
      const bool is_product = opcode == "shl" && literal >= 0 && literal < 32;
      Add({.rule = Flow::kMultiply,
           .result = result,
           .first = node(1),
           .factor = is_product ? int64_t{1} << literal : 0});
    } else if (has_literal && opcode == "and") {
      const uint64_t mask = instruction.Bytes() == 4 ? static_cast<int32_t>(literal) : literal;
      if (mask <= kLargestAlignmentMask) {
        Add({Flow::kNumber, result});
      } else {
        Add({~mask <= kLargestAlignmentMask ? Flow::kCopy : Flow::kMix, result, node(1)});
      }
    } else {
      return false;
    }
    return true;
  }

  const Program& program_;
  const std::span<const AddressReader> readers_;
  const bool has_only_exchanges_ = HasOnlyExchanges(program_);
  // The latest run of stores to shared memory.
  struct {
    int function = kNone;
    int start = kNone;
    int node = kNone;
    bool is_being_read = false;
  } exchange_;
  FlowGraph graph_;
  int function_ = 0;
  int instruction_ = kNone;
  int number_ = kNone;
  int loaded_ = kNone;
  // By variable.
  std::map<int, Words> loads_;
  std::map<int, Words> stores_;
  absl::flat_hash_set<int> address_taken_;
  // From the variable that takes a call's result to the one that the callee stores it in.
  absl::flat_hash_map<int, int> returned_from_;
};

}  // namespace

FlowGraph FindFlows(const Program& program, std::span<const AddressReader> readers) {
  return FlowFinder(program, readers).Find();
}

}  // namespace cuvet::ptx
