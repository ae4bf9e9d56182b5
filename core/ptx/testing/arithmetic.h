#ifndef CUVET_CORE_PTX_TESTING_ARITHMETIC_H_
#define CUVET_CORE_PTX_TESTING_ARITHMETIC_H_

// The interpreter's instructions that only compute.

#include <cstdint>
#include <optional>
#include <span>

#include "core/ptx/syntax/program.h"

namespace cuvet::ptx::testing {

// The low bits of `value` that `type` has, extended by its sign if it has one.
uint64_t Extend(uint64_t value, std::string_view type);

// Returns nullopt for an instruction that it does not know.
std::optional<uint64_t> Evaluate(const Instruction& instruction, std::span<const uint64_t> sources);

}  // namespace cuvet::ptx::testing

#endif  // CUVET_CORE_PTX_TESTING_ARITHMETIC_H_
