#ifndef CUVET_SHIM_SYSTEM_CALLS_H_
#define CUVET_SHIM_SYSTEM_CALLS_H_

// Linux fails a system call on protected memory, with no signal. So while `stream_order` protects
// pinned memory, the program's calls of libc that read and write go through cuvet first.

#include "core/base/loaded_objects.h"

namespace cuvet {

// Redirects those imports of all loaded objects. Later calls do nothing.
void WatchSystemCalls();

// For a library that is loaded later. It does nothing before WatchSystemCalls.
void WatchSystemCallsOf(const LoadedObject& object);

}  // namespace cuvet

#endif  // CUVET_SHIM_SYSTEM_CALLS_H_
