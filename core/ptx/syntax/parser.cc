#include "core/ptx/syntax/parser.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/ptx/syntax/opcodes.h"
#include "core/ptx/syntax/token_reader.h"

namespace cuvet::ptx {
namespace {

constexpr size_t kDeepestScope = 64;
constexpr uint64_t kLargestVariable = uint64_t{1} << 40;

// What a declaration says before its names, as in ".extern .shared .align 16 .b8".
struct Attributes {
  Variable variable;  // Its `bytes` are those of one element.
  std::string_view type;
  bool is_register = false;
};

Attributes ReadAttributes(TokenReader& in) {
  Attributes attributes;
  Variable& variable = attributes.variable;
  const Token first = in.Peek();
  int length = 1;
  uint64_t alignment = 0;
  while (in.Peek().kind == Token::kDottedName) {
    const std::string_view word = in.Take().text;
    // After .ptr, the space and the alignment are those of the memory that it points to.
    if (const std::optional<Space> space = SpaceNamed(word)) {
      if (!variable.is_pointer) variable.space = *space;
    } else if (word == ".align") {
      const uint64_t value = in.ExpectLiteral();
      if (!std::has_single_bit(value) || value > kLargestVariable) in.Fail("has a bad alignment");
      if (!variable.is_pointer) alignment = value;
    } else if (word == ".attribute") {
      in.Expect("(");
      in.SkipUntilClosed();
    } else if (TypeBits(word) != 0) {
      attributes.type = word;
    } else if (VectorLength(word) != 0) {
      length = VectorLength(word);
    } else if (IsOneOf(word, {".reg", ".ptr", ".extern", ".visible", ".weak", ".common"})) {
      attributes.is_register |= word == ".reg";
      variable.is_pointer |= word == ".ptr";
      variable.is_extern |= word == ".extern";
    } else {
      in.Fail(absl::StrCat("has ", word, ", which cuvet does not support"));
    }
  }
  if (attributes.type.empty()) in.FailAtNextToken();
  if (attributes.is_register && length != 1) in.Fail("declares a vector register");
  variable.bytes = TypeBits(attributes.type) / 8 * length;
  variable.alignment = std::max({alignment, variable.bytes, uint64_t{1}});
  variable.before_name = in.TextSince(first);
  return attributes;
}

// Reads a variable's name, dimensions and initial value.
Variable ReadDeclarator(TokenReader& in, Variable variable) {
  variable.name = in.Expect(Token::kName);
  const Token first = in.Peek();
  while (in.TakeIf("[")) {
    const uint64_t count = in.PeekIs("]") ? 0 : in.ExpectInteger();
    if (count != 0 && variable.bytes > kLargestVariable / count) in.Fail("declares a huge array");
    variable.bytes *= count;
    in.Expect("]");
  }
  if (in.TakeIf("=")) {
    while (!in.AtEnd() && !in.PeekIs(";") && !in.PeekIs(",")) {
      if (IsOneOf(in.Take().text, {"{", "("})) in.SkipUntilClosed();
    }
  }
  variable.after_name = in.TextSince(first);
  return variable;
}

// Adds the module's functions and variables to a program when they are first named.
class ModuleScope {
 public:
  ModuleScope(const Module& module, Program& program) : module_(module), program_(program) {}

  // Returns nullopt if the module lacks the name. A function is only added, and not yet parsed.
  absl::StatusOr<std::optional<Operand>> Find(std::string_view name) {
    if (const auto known = known_.find(name); known != known_.end()) return known->second;
    const auto found = module_.declarations.find(name);
    if (found == module_.declarations.end()) return std::nullopt;
    if (found->second.kind != Module::Declaration::kVariable) {
      program_.functions.push_back({.name = found->first});
      return known_[name] = {Operand::kFunction, static_cast<int>(program_.functions.size() - 1)};
    }
    TokenReader in(found->second.text, found->second.line);
    const Attributes attributes = ReadAttributes(in);
    program_.variables.push_back(ReadDeclarator(in, attributes.variable));
    if (attributes.is_register) in.Fail("declares a register outside a function");
    in.Expect(";");
    if (!in.status().ok()) return in.status();
    return known_[name] = {Operand::kVariable, static_cast<int>(program_.variables.size() - 1)};
  }

 private:
  const Module& module_;
  Program& program_;
  absl::flat_hash_map<std::string_view, Operand> known_;
};

class FunctionParser {
 public:
  FunctionParser(const Module::Declaration& declaration, int index, ModuleScope& module_scope,
                 Program& program)
      : in_(declaration.text, declaration.line),
        index_(index),
        module_scope_(module_scope),
        program_(program) {}

  absl::StatusOr<Function> Parse() && {
    scopes_.emplace_back();
    ReadSignature();
    function_.has_body = in_.TakeIf("{");
    if (function_.has_body) ReadScope();
    if (!in_.status().ok()) return in_.status();
    return std::move(function_);
  }

 private:
  struct Scope {
    // From a declaration such as ".reg .b32 %r<20>".
    struct Family {
      std::string_view type;
      uint64_t count = 0;
    };

    absl::flat_hash_map<std::string_view, Operand> names;
    absl::flat_hash_map<std::string_view, Family> families;
  };

  void ReadSignature() {
    if (IsOneOf(in_.Peek().text, {".visible", ".extern", ".weak"}))
      function_.linkage = in_.Take().text;
    in_.Expect(index_ == Program::kKernel ? ".entry" : ".func");
    if (index_ != Program::kKernel) function_.results = ReadParameters();
    function_.name = in_.Expect(Token::kName);
    function_.parameters = ReadParameters();
    while (in_.Peek().kind == Token::kDottedName) {
      const Token first = in_.Take();
      Function::Directive directive = {first.text};
      if (first.text == ".pragma") {
        in_.Expect(Token::kString);
        in_.Expect(";");
      } else if (in_.Peek().kind == Token::kNumber) {
        do {
          directive.values.push_back(in_.ExpectLiteral());
        } while (in_.TakeIf(","));
      }
      directive.text = in_.TextSince(first);
      function_.directives.push_back(std::move(directive));
    }
  }

  std::vector<Operand> ReadParameters() {
    std::vector<Operand> parameters;
    if (!in_.TakeIf("(") || in_.TakeIf(")")) return parameters;
    do {
      const Attributes attributes = ReadAttributes(in_);
      const bool is_allowed = attributes.is_register ? index_ != Program::kKernel
                                                     : attributes.variable.space == Space::kParam;
      if (!is_allowed) in_.Fail("has a parameter outside the parameter space");
      parameters.push_back(
          attributes.is_register
              ? AddRegister(scopes_.back(), in_.Expect(Token::kName), attributes.type)
              : AddVariable(attributes));
    } while (in_.TakeIf(","));
    in_.Expect(")");
    return parameters;
  }

  // Follows an opening brace.
  void ReadScope() {
    if (scopes_.size() > kDeepestScope) return in_.Fail("is nested too deeply");
    scopes_.emplace_back();
    DeclareLabels();
    while (!in_.AtEnd() && !in_.PeekIs("}")) ReadStatement();
    in_.Expect("}");
    scopes_.pop_back();
  }

  // A branch may name a label that comes later in its scope.
  void DeclareLabels() {
    for (TokenReader ahead = in_; !ahead.AtEnd() && !ahead.PeekIs("}");) {
      const Token token = ahead.Take();
      if (token.text == "{") ahead.SkipUntilClosed();
      if (token.kind == Token::kName && ahead.PeekIs(":"))
        Declare(scopes_.back(), token.text, {Operand::kLabel, program_.label_count++});
    }
  }

  void ReadStatement() {
    if (in_.TakeIf(";")) return;
    if (in_.TakeIf("{")) return ReadScope();
    if (in_.TakeIf(".loc")) return ReadLocation();
    if (in_.Peek().kind == Token::kDottedName && !in_.PeekIs(".pragma")) return ReadDeclaration();
    Instruction instruction = {.ptx_line = in_.Peek().line, .location = location_};
    if (in_.TakeIf("@")) {
      instruction.guard = ReadSimpleOperand();
      if (instruction.guard->kind != Operand::kRegister)
        in_.Fail("has a guard that is no register");
    }
    const Token first = in_.Take();
    if (first.kind == Token::kName && !instruction.guard && in_.TakeIf(":")) {
      ReadLabel(first.text, instruction);
    } else if (first.text == ".pragma" || IsKnownOpcode(first.text)) {
      instruction.opcode = first.text;
      ReadInstruction(instruction);
    } else {
      in_.Fail(absl::StrCat("has the instruction ", first.text, ", which cuvet does not know"));
    }
    function_.body.push_back(std::move(instruction));
  }

  void ReadLabel(std::string_view name, Instruction& instruction) {
    const Operand& label = scopes_.back().names[name];
    if (label.kind != Operand::kLabel) in_.Fail("has a misplaced label");
    instruction.label = label.id;
    if (in_.PeekIs(".callprototype") || in_.PeekIs(".calltargets"))
      in_.Fail("calls a function through a pointer");
    if (!in_.PeekIs(".branchtargets")) return;
    instruction.opcode = in_.Take().text;
    ReadInstruction(instruction);
  }

  void ReadInstruction(Instruction& instruction) {
    while (in_.Peek().kind == Token::kDottedName) instruction.modifiers.push_back(in_.Take().text);
    const bool is_call = instruction.opcode == "call";
    if (!in_.PeekIs(";")) {
      do {
        instruction.operands.push_back(ReadOperand(is_call));
      } while (in_.TakeIf(","));
    }
    if (is_call) CompleteCall(instruction.operands);
    if (!HasExpectedOperands(instruction)) in_.Fail("has an instruction with the wrong operands");
    in_.Expect(";");
  }

  void CompleteCall(std::vector<Operand>& operands) {
    if (operands.empty() || operands[0].kind != Operand::kList)
      operands.insert(operands.begin(), {Operand::kList});
    if (operands.size() == 2) operands.push_back({Operand::kList});
    if (operands.size() != 3 || operands[1].kind != Operand::kFunction ||
        operands[2].kind != Operand::kList) {
      in_.Fail("calls a function through a pointer");
    }
  }

  Operand ReadOperand(bool is_in_call) {
    if (is_in_call && in_.TakeIf("(")) return ReadGroup(Operand::kList, ")");
    if (in_.TakeIf("{")) return ReadGroup(Operand::kVector, "}");
    if (in_.TakeIf("[")) return ReadAddress();
    Operand first = ReadSimpleOperand();
    if (first.kind == Operand::kFunction && !is_in_call) in_.Fail("takes a function's address");
    return ReadPairIfAny(std::move(first));
  }

  Operand ReadPairIfAny(Operand first) {
    if (!in_.TakeIf("|")) return first;
    return {.kind = Operand::kPair, .parts = {std::move(first), ReadSimpleOperand()}};
  }

  Operand ReadGroup(Operand::Kind kind, std::string_view close) {
    Operand group = {kind};
    if (in_.TakeIf(close)) return group;
    do {
      group.parts.push_back(ReadSimpleOperand());
      if (group.parts.back().kind == Operand::kFunction) in_.Fail("takes a function's address");
    } while (in_.TakeIf(","));
    in_.Expect(close);
    return ReadPairIfAny(std::move(group));
  }

  Operand ReadAddress() {
    Operand address = {.kind = Operand::kAddress, .parts = {ReadSimpleOperand()}};
    if (address.parts[0].kind == Operand::kVariable) {
      address.value = std::exchange(address.parts[0].value, 0);
    } else if (in_.PeekIs("+") || in_.PeekIs("-")) {
      address.value = in_.ExpectInteger();
    }
    if (address.value != static_cast<int32_t>(address.value)) in_.Fail("has a huge offset");
    while (in_.TakeIf(","))
      address.parts.push_back(in_.TakeIf("{") ? ReadGroup(Operand::kVector, "}")
                                              : ReadSimpleOperand());
    in_.Expect("]");
    return address;
  }

  Operand ReadSimpleOperand() {
    const Token first = in_.Peek();
    TokenReader ahead = in_;
    const char prefix = ahead.TakeIf("!") ? '!' : ahead.TakeIf("-") ? '-' : '\0';
    const Token& main = ahead.Peek();
    const bool is_float = main.kind == Token::kNumber && !ParseIntegerLiteral(main.text);
    if (!is_float && main.kind != Token::kName && main.kind != Token::kString)
      return {.kind = Operand::kInteger, .value = in_.ExpectInteger()};
    if (prefix != 0) in_.Take();
    const Token name = in_.Take();
    Operand operand = name.kind == Token::kName ? Resolve(name.text) : Operand();
    const Token selector = in_.Peek();
    if (selector.kind == Token::kDottedName) in_.Take();
    if (operand.kind == Operand::kOther) {
      operand.text = in_.TextSince(first);
    } else if (operand.kind == Operand::kRegister) {
      operand.prefix = prefix;
      operand.text = in_.TextSince(selector);
    } else if (prefix != 0 || selector.kind == Token::kDottedName) {
      in_.Fail("has an operand that cuvet cannot read");
    } else if (operand.kind == Operand::kVariable && (in_.PeekIs("+") || in_.PeekIs("-"))) {
      operand.value = in_.ExpectInteger();
    }
    return operand;
  }

  Operand Resolve(std::string_view name) {
    for (Scope& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.names.find(name); found != scope.names.end())
        return found->second;
      if (const Scope::Family* family = FindFamily(scope, name))
        return AddRegister(scope, name, family->type);
    }
    if (name == "_" || IsSpecialRegister(name)) return {};
    const absl::StatusOr<std::optional<Operand>> found = module_scope_.Find(name);
    if (found.ok() && found->has_value()) return **found;
    in_.Fail(absl::StrCat(
        "names ", name,
        found.ok() ? ", which is not declared" : absl::StrCat(", and ", found.status().message())));
    return {};
  }

  static const Scope::Family* FindFamily(const Scope& scope, std::string_view name) {
    for (size_t split = name.size() - 1; split > 0 && absl::ascii_isdigit(name[split]); --split) {
      const auto family = scope.families.find(name.substr(0, split));
      const std::string_view number = name.substr(split);
      if (family != scope.families.end() && (number == "0" || number[0] != '0') &&
          ParseIntegerLiteral(number).value_or(UINT64_MAX) < family->second.count) {
        return &family->second;
      }
    }
    return nullptr;
  }

  void ReadDeclaration() {
    const Attributes attributes = ReadAttributes(in_);
    do {
      if (!attributes.is_register) {
        AddVariable(attributes);
        continue;
      }
      const std::string_view name = in_.Expect(Token::kName);
      if (in_.TakeIf("<")) {
        scopes_.back().families[name] = {attributes.type,
                                         static_cast<uint64_t>(in_.ExpectLiteral())};
        in_.Expect(">");
      } else {
        AddRegister(scopes_.back(), name, attributes.type);
      }
    } while (in_.TakeIf(","));
    in_.Expect(";");
  }

  Operand AddRegister(Scope& scope, std::string_view name, std::string_view type) {
    program_.registers.push_back({type, index_});
    return Declare(scope, name,
                   {Operand::kRegister, static_cast<int>(program_.registers.size() - 1)});
  }

  Operand AddVariable(const Attributes& attributes) {
    Variable& variable = program_.variables.emplace_back(ReadDeclarator(in_, attributes.variable));
    variable.function = index_;
    return Declare(scopes_.back(), variable.name,
                   {Operand::kVariable, static_cast<int>(program_.variables.size() - 1)});
  }

  Operand Declare(Scope& scope, std::string_view name, const Operand& operand) {
    if (!scope.names.emplace(name, operand).second) in_.Fail(absl::StrCat("redeclares ", name));
    return operand;
  }

  // ".loc 1 4 73, function_name $L__info_string0, inlined_at 1 9 3"
  void ReadLocation() {
    const auto read_position = [&] {
      return std::tuple{in_.ExpectLiteral(), in_.ExpectLiteral(), in_.ExpectLiteral()};
    };
    const auto add = [&](const Position& position, int inlined_at) {
      const auto [file, line, column] = position;
      program_.locations.push_back({file, line, inlined_at});
      return latest_locations_[position] = static_cast<int>(program_.locations.size() - 1);
    };
    const Position position = read_position();
    int inlined_at = kNone;
    if (in_.TakeIf(",")) {
      in_.Expect("function_name");
      in_.Take();
      if (in_.PeekIs("+")) in_.ExpectInteger();
      in_.Expect(",");
      in_.Expect("inlined_at");
      const Position caller = read_position();
      const auto known = latest_locations_.find(caller);
      inlined_at = known != latest_locations_.end() ? known->second : add(caller, kNone);
    }
    location_ = add(position, inlined_at);
  }

  using Position = std::tuple<int64_t, int64_t, int64_t>;

  TokenReader in_;
  const int index_;
  ModuleScope& module_scope_;
  Program& program_;
  Function function_;
  std::vector<Scope> scopes_;
  int location_ = kNone;
  absl::flat_hash_map<Position, int> latest_locations_;
};

absl::Status CheckCalls(const Program& program) {
  for (const Function& function : program.functions) {
    for (const Instruction& instruction : function.body) {
      if (instruction.opcode != "call") continue;
      const Call call = CallOf(instruction);
      const Function& callee = program.functions[call.callee];
      if (call.callee == Program::kKernel || call.results.size() != callee.results.size() ||
          call.arguments.size() != callee.parameters.size()) {
        return absl::InvalidArgumentError(absl::StrCat("line ", instruction.ptx_line,
                                                       " of its PTX has a call that does not fit ",
                                                       callee.name));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Program> ParseKernel(const Module& module, std::string_view name) {
  const auto kernel = module.declarations.find(name);
  if (kernel == module.declarations.end() || kernel->second.kind != Module::Declaration::kKernel ||
      !kernel->second.has_body) {
    return absl::NotFoundError("its module's PTX does not define it");
  }
  Program program;
  ModuleScope module_scope(module, program);
  module_scope.Find(kernel->first).IgnoreError();
  // Parsing a function adds those that it calls.
  for (int index = 0; index < std::ssize(program.functions); ++index) {
    const Module::Declaration& declaration = module.declarations.at(program.functions[index].name);
    absl::StatusOr<Function> function =
        FunctionParser(declaration, index, module_scope, program).Parse();
    if (!function.ok()) return function.status();
    program.functions[index] = *std::move(function);
  }
  if (absl::Status status = CheckCalls(program); !status.ok()) return status;
  return program;
}

}  // namespace cuvet::ptx
