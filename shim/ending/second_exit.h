// Before 2.41, glibc lets a second thread that calls exit run the remaining exit handlers and end
// the process, and may crash if the first is still in one. cuvet's own handlers would make that
// likely, so the second thread is held back for them.
#ifndef CUVET_SHIM_ENDING_SECOND_EXIT_H_
#define CUVET_SHIM_ENDING_SECOND_EXIT_H_

#include "absl/functional/function_ref.h"

namespace cuvet {

// Call as a thread begins to exit. Returns whether it must call LetFirstThreadExit.
bool NoteExit(int status);

// Returns only if the program's own handlers are slow: one may be stuck, or joining this thread.
void LetFirstThreadExit();

// Runs one of cuvet's exit handlers.
void HoldSecondExitDuring(absl::FunctionRef<void()> work);

// The failing status of a thread that was held back during the program's handlers, or zero.
int StatusOfSecondExit();

}  // namespace cuvet

#endif  // CUVET_SHIM_ENDING_SECOND_EXIT_H_
