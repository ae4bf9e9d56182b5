#ifndef CUVET_SHIM_STOPPED_THREADS_H_
#define CUVET_SHIM_STOPPED_THREADS_H_

// Holds a crashed process's other threads still while the crash is explained. The process should be
// dead already, so they must not go on, least of all to exit with success.

#include <ucontext.h>

#include <csignal>

namespace cuvet {

// Call once, before any crash.
void FindAllocators();

// Call on the crashing thread. It sends the others SIGSEGV, and itself one from time to time.
void StopOtherThreads();

// Call for a further signal of the crashing thread. Returns true if that was only its own alarm,
// and the explanation has made progress since the last. The handler should then return.
bool MayGoOnExplaining(const siginfo_t& info);

// Call in the others' signal handlers, to wait for the end of the process. Returns true if the
// explanation is stuck and this thread may hold the lock that it needs. The handler should then
// return, and gets another SIGSEGV in a moment.
bool StayStopped(const siginfo_t& info, const mcontext_t& machine);

}  // namespace cuvet

#endif  // CUVET_SHIM_STOPPED_THREADS_H_
