#ifndef CUVET_CORE_PTX_SYNTAX_OPCODES_H_
#define CUVET_CORE_PTX_SYNTAX_OPCODES_H_

// What cuvet knows of PTX's instructions, up to version 9.0.

#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

bool IsKnownOpcode(std::string_view opcode);
bool IsSpecialRegister(std::string_view name);
bool IsFloatType(std::string_view type);

// Whether an instruction whose operands cuvet reads has the right number of them.
bool HasExpectedOperands(const Instruction& instruction);

// Visits the registers that the instruction may write.
void ForEachResult(const Instruction& instruction, absl::FunctionRef<void(int id)> visit);

// Visits the registers that it reads, except in an operand that it also writes.
void ForEachSource(const Instruction& instruction, absl::FunctionRef<void(int id)> visit);

// Whether the next instruction may not run after this one.
bool MayLeave(const Instruction& instruction);

// Whether it is cheap integer arithmetic that depends only on its operands, and writes one
// register. Such an instruction can be repeated elsewhere.
bool IsRepeatable(const Instruction& instruction);

// Whether its last type is an integer or a predicate, and it does not saturate or use the carry.
bool IsPlainInteger(const Instruction& instruction);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SYNTAX_OPCODES_H_
