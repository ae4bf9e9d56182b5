#ifndef CUVET_CORE_PTX_SYNTAX_PARSER_H_
#define CUVET_CORE_PTX_SYNTAX_PARSER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "core/ptx/syntax/module.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

// Parses a kernel, the functions that it may call, and the variables that they name. Fails for an
// unknown instruction, name or directive, and for a call through a pointer.
absl::StatusOr<Program> ParseKernel(const Module& module, std::string_view name);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SYNTAX_PARSER_H_
