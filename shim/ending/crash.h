#ifndef CUVET_SHIM_ENDING_CRASH_H_
#define CUVET_SHIM_ENDING_CRASH_H_

// Says what is left to say when a process ends abruptly: explains a segmentation fault that CUDA's
// memory or handles caused, or a kernel's fault that no call has returned, and writes the last
// words. The process then ends just as it would have.

#include <csignal>

#include "core/base/loaded_objects.h"

namespace cuvet {

// Takes the signals of a crash, each only if the program has left it at its default. `driver` is
// libcuda.
void CatchCrashes(const LoadedObject& driver);

// cuvet's handlers of those signals. The second is in place while a thread is ending the process.
void OnFatalSignal(int signal, siginfo_t* info, void* context);
void OnSignalWhileEnding(int signal, siginfo_t* info, void* context);

// Call when no exit handlers are going to run. The process must end straight afterwards.
void BeforeImmediateExit(int status);

// The same for quick_exit, where more of the program's handlers may follow.
void BeforeQuickExit(int status);

// Call before the exit handlers run, which may free the memory that a crash was on. It also holds
// back a thread that is not the first to run them.
void BeforeExitHandlers(int status);

// Whether a signal handler called exit while this thread was in the driver, whose locks it may
// hold.
bool HasExitedInsideDriver();

}  // namespace cuvet

#endif  // CUVET_SHIM_ENDING_CRASH_H_
