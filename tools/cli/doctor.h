#ifndef CUVET_TOOLS_CLI_DOCTOR_H_
#define CUVET_TOOLS_CLI_DOCTOR_H_

namespace cuvet {

// Prints what this machine has and which features work on it. Returns whether calls are
// intercepted.
bool Diagnose(bool may_fault);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_DOCTOR_H_
