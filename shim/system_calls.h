#ifndef CUVET_SHIM_SYSTEM_CALLS_H_
#define CUVET_SHIM_SYSTEM_CALLS_H_

// Linux fails a system call on protected memory, with no signal. So while `stream_order` may
// protect pinned memory, the program's calls of libc that read and write go through cuvet first.

#include "core/base/loaded_objects.h"

namespace cuvet {

// Redirects those imports of all loaded objects. Later calls do nothing. Call it early, before the
// program starts threads or looks those functions up.
void WatchSystemCalls();

// Whether calls of this function are being redirected.
bool IsWatchedSystemCall(std::string_view name);

// What a look-up of such a function should give, if it found `function`.
void* WrapSystemCall(std::string_view name, void* function);

// For a library that is loaded later. It does nothing before WatchSystemCalls.
void WatchSystemCallsOf(const LoadedObject& object);

}  // namespace cuvet

#endif  // CUVET_SHIM_SYSTEM_CALLS_H_
