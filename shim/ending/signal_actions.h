#ifndef CUVET_SHIM_ENDING_SIGNAL_ACTIONS_H_
#define CUVET_SHIM_ENDING_SIGNAL_ACTIONS_H_

// Decides whose handler gets the signals of a crash: the program's, or OnFatalSignal. Through
// sigaction and signal, the program only ever sees its own.

#include <csignal>

namespace cuvet {

// From now on, OnFatalSignal takes the place of those signals' default action.
void TakeDefaultActions();

// Takes SIGSEGV even from the program, to learn of accesses to pages that a check has protected.
// The program's own handler still gets every other fault.
void CatchProtectedAccesses();
bool CatchesProtectedAccesses();

// After CatchProtectedAccesses, calls the program's handler of SIGSEGV as Linux would have. Returns
// false if it has none.
bool CallProgramsHandler(siginfo_t* info, void* context);

// For a process that is ending: OnFatalSignal gets SIGSEGV, and this thread unblocks it.
void SeizeSegmentationFaults();

// Restores the real default action.
void LeaveToLinux(int signal);

// Call if a handler of the program's may be running, and be about to raise another signal. Its
// alternate stack may be too small for cuvet's handler too, and the thread then gets a spare one.
void MakeRoomForHandler();

// Whether this thread is on its alternate stack, with too little left to call anything.
bool IsAlternateStackNearlyFull();

}  // namespace cuvet

#endif  // CUVET_SHIM_ENDING_SIGNAL_ACTIONS_H_
