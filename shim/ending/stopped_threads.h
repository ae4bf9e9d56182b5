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

// Only the first thread to end the process does so. Returns false if there is one already.
bool BecomeEndingThread();
bool IsEnding();
bool IsEndingThread();
// Lets the program run again, for its exit handlers. Not after StopOtherThreads.
void ResignAsEndingThread();

// Call on the ending thread, before anything that may need a lock which is never released, such as
// malloc's or the driver's. Unless it is cancelled, the thread soon gets SIGSEGV. Returns false if
// there is no timer for that.
bool StartDeadline();
// Before slow work. From then on, the thread gets SIGSEGV from time to time.
void ExtendDeadline();
void CancelDeadline();

// Call after ExtendDeadline. It sends them SIGSEGV.
void StopOtherThreads();

// For a thread that is about to end the process itself. Waits while another is the ending thread.
void AwaitEnd();

// Call for a further signal of the ending thread. Returns true if that was only its own alarm,
// and the explanation has made progress since the last. The handler should then return.
bool MayGoOnExplaining(const siginfo_t& info);

// Call in the others' signal handlers, to wait for the end of the process. Returns true if the
// explanation is stuck and this thread may hold the lock that it needs. The handler should then
// return, and gets another SIGSEGV in a moment. Also true if the ending thread has resigned.
bool StayStopped(const siginfo_t& info, const mcontext_t& machine);

}  // namespace cuvet

#endif  // CUVET_SHIM_ENDING_STOPPED_THREADS_H_
