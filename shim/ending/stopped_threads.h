#ifndef CUVET_SHIM_ENDING_STOPPED_THREADS_H_
#define CUVET_SHIM_ENDING_STOPPED_THREADS_H_

// Holds an ending process's other threads still while cuvet explains something. The process should
// be gone already, so they must not go on, least of all to exit with success. Nor may the
// explanation keep it alive for good.

#include <ucontext.h>

#include <csignal>

namespace cuvet {

// Call once, before any crash.
void FindAllocators();

// Call on the ending thread, before anything that may need a lock which is never released, such as
// malloc's or the driver's. Unless it is cancelled, the thread soon gets SIGSEGV. Returns false if
// there is no timer for that.
bool StartDeadline();
void CancelDeadline();

// Call on that thread after StartDeadline, which it replaces with a SIGSEGV from time to time. It
// sends the other threads SIGSEGV too.
void StopOtherThreads();

// For another thread that is about to end the process itself.
void AwaitEnd();

// Call for a further signal of the ending thread. Returns true if that was only its own alarm,
// and the explanation has made progress since the last. The handler should then return.
bool MayGoOnExplaining(const siginfo_t& info);

// Call in the others' signal handlers, to wait for the end of the process. Returns true if the
// explanation is stuck and this thread may hold the lock that it needs. The handler should then
// return, and gets another SIGSEGV in a moment.
bool StayStopped(const siginfo_t& info, const mcontext_t& machine);

}  // namespace cuvet

#endif  // CUVET_SHIM_ENDING_STOPPED_THREADS_H_
