#ifndef CUVET_TOOLS_CLI_DOCTOR_COMMAND_H_
#define CUVET_TOOLS_CLI_DOCTOR_COMMAND_H_

#include "CLI/CLI.hpp"

namespace cuvet {

// Adds `cuvet doctor`, which leaves its exit status in `status`.
void AddDoctorCommand(CLI::App& app, int& status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_DOCTOR_COMMAND_H_
