#ifndef CUVET_SHIM_ENDING_SIGNAL_ACTIONS_H_
#define CUVET_SHIM_ENDING_SIGNAL_ACTIONS_H_

// Decides whose handler gets the signals of a crash: the program's, or OnFatalSignal. Through
// sigaction and signal, the program only ever sees its own.

#include <ucontext.h>

#include <csignal>

namespace cuvet {

// From now on, OnFatalSignal takes the place of those signals' default action, and cuvet learns
// when a handler of the program's starts.
void TakeDefaultActions();

// Whether a handler of the program's has been given a SIGSEGV on this thread, and if `machine` is
// not null, whether one interrupted that instruction. The handler may have ended since.
bool WasFaultHandled(const mcontext_t* machine);

// Takes SIGSEGV even from the program, to learn of accesses to pages that a check has protected.
// The program's own handler still gets every other fault.
void CatchProtectedAccesses();
bool CatchesProtectedAccesses();

// After CatchProtectedAccesses, calls the program's handler of SIGSEGV as Linux would have. Returns
// false if it has none.
bool CallProgramsHandler(siginfo_t* info, void* context);

// While a thread is ending the process, OnSignalWhileEnding gets all of those signals, and that
// thread unblocks them. Releasing puts back what was there before.
void SeizeCrashSignals();
void ReleaseCrashSignals();

// Restores the real default action.
void LeaveToLinux(int signal);

// Does that for all of cuvet's, if this thread is in a handler whose alternate stack has no room
// for another. Overflowing it would change the signal that the process dies of.
bool StepAsideIfCramped();

// Whether this thread is on its alternate stack, with less than that left.
bool HasAlternateStackUnder(size_t bytes);

}  // namespace cuvet

#endif  // CUVET_SHIM_ENDING_SIGNAL_ACTIONS_H_
