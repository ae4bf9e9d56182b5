#ifndef CUVET_CORE_PTX_SYNTAX_PROGRAM_H_
#define CUVET_CORE_PTX_SYNTAX_PROGRAM_H_

// One kernel with all that it uses, parsed. Every name is resolved to an index, so nested scopes
// and the names that they reuse are gone.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/text.h"

namespace cuvet::ptx {

inline constexpr int kNone = -1;

enum class Space { kGeneric, kGlobal, kConst, kShared, kClusterShared, kLocal, kParam };

// Returns nullopt if `word`, such as ".shared::cta", names no state space.
std::optional<Space> SpaceNamed(std::string_view word);
// ".shared". Empty for the generic space.
std::string_view NameOf(Space space);
// Whether addresses in this space have 32 bits.
bool HasShortAddresses(Space space);
// 32 for ".f32" and ".f16x2". Zero if `word` is not a type.
int TypeBits(std::string_view word);
// 4 for ".v4". Zero if `word` is not a vector's length.
int VectorLength(std::string_view word);

struct Register {
  std::string_view type;  // ".b32"
  int function = 0;

  int bits() const { return TypeBits(type); }
};

struct Variable {
  std::string_view name;
  Space space = Space::kGlobal;
  int function = kNone;  // kNone at the module's level.
  uint64_t bytes = 0;
  uint64_t alignment = 1;
  bool is_extern = false;
  bool is_pointer = false;  // A kernel's parameter with the attribute .ptr.
  // The declaration on either side of the name: ".shared .align 4 .b8" and "[128]".
  std::string_view before_name;
  std::string_view after_name;
};

struct Operand {
  enum Kind {
    kRegister,  // `text` may select a part of it, as .b0 does.
    kVariable,  // Its address, plus `value`.
    kLabel,
    kFunction,
    kInteger,
    kOther,    // A special register, a floating-point literal, a string or _, all in `text`.
    kAddress,  // [parts[0] + value], with further parts for textures and tensors.
    kVector,   // {a, b}
    kList,     // (a, b)
    kPair,     // a|b
  };

  Kind kind = kOther;
  int id = kNone;  // An index into the program's registers, variables or functions; or a label.
  int64_t value = 0;
  char prefix = 0;  // '!' or '-'.
  std::string_view text;
  std::vector<Operand> parts;

  bool IsPlainRegister() const { return kind == kRegister && prefix == 0 && text.empty(); }
  // Visits this operand and all within it.
  void ForEach(absl::FunctionRef<void(const Operand&)> visit) const;
};

// Also a label, which has no opcode, and a directive among the instructions, such as .pragma.
struct Instruction {
  int label = kNone;
  std::optional<Operand> guard;
  std::string_view opcode;                  // "ld"
  std::vector<std::string_view> modifiers;  // ".global", ".f32"
  std::vector<Operand> operands;
  int ptx_line = 0;
  int location = kNone;

  bool Has(std::string_view modifier) const;
  // The state spaces that it names, in order.
  std::vector<Space> Spaces() const;
  Space FirstSpace() const;
  // The last type that it names. Empty if there is none.
  std::string_view Type() const;
  // The size of that type, times the length of the vector.
  int Bytes() const;
};

// From a .loc directive.
struct Location {
  int64_t file = 0;
  int64_t line = 0;
  int inlined_at = kNone;  // An earlier location.
};

struct Function {
  // Such as ".maxntid 256, 1, 1".
  struct Directive {
    std::string_view name;
    std::vector<int64_t> values;
    std::string_view text;
  };

  std::string_view name;
  std::string_view linkage;  // ".visible", ".extern", ".weak" or empty.
  // Variables in the parameter space, or registers.
  std::vector<Operand> results;
  std::vector<Operand> parameters;
  std::vector<Directive> directives;
  bool has_body = false;
  std::vector<Instruction> body;

  const Directive* FindDirective(std::string_view directive) const;
};

struct Call {
  int callee = 0;
  const std::vector<Operand>& results;
  const std::vector<Operand>& arguments;
};

// The parser gives every call both of its lists, and has matched their lengths to the callee.
Call CallOf(const Instruction& call);

// Refers to the module's text.
struct Program {
  static constexpr int kKernel = 0;  // Its index among the functions.

  std::vector<Function> functions;
  std::vector<Variable> variables;
  std::vector<Register> registers;
  std::vector<Location> locations;
  int label_count = 0;

  const Function& kernel() const { return functions[kKernel]; }
  bool AnyInstruction(absl::FunctionRef<bool(const Instruction&)> test) const;
  // The size of the kernel's arguments, packed.
  uint64_t ParameterBytes() const;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SYNTAX_PROGRAM_H_
