// How the processes under `cuvet run` tell it what they saw: each appends lines to the file that
// the variable names.
#ifndef CUVET_CORE_OPTIONS_RUN_STATUS_H_
#define CUVET_CORE_OPTIONS_RUN_STATUS_H_

#include <string_view>

namespace cuvet {

inline constexpr char kRunStatusVariable[] = "CUVET_RUN_STATUS";
// Set by `cuvet run --uncached`.
inline constexpr char kUncachedVariable[] = "CUVET_RUN_UNCACHED";

// Each process writes these lines once.
inline constexpr std::string_view kSawCudaCall = "c";
inline constexpr std::string_view kFoundError = "e";
// Starts each line of a record that the process could not write to stderr itself.
inline constexpr std::string_view kCarriedLine = ">";
// Starts "?PID TEXT": a note, with C escapes, that is to be shown if the run fails. "?PID" alone
// takes that process's notes back.
inline constexpr std::string_view kHeldNote = "?";

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_RUN_STATUS_H_
