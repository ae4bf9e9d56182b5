// How the processes under `cuvet run` tell it what they saw: each appends lines to the file that
// the variable names.
#ifndef CUVET_CORE_OPTIONS_RUN_STATUS_H_
#define CUVET_CORE_OPTIONS_RUN_STATUS_H_

#include <string_view>

namespace cuvet {

inline constexpr char kRunStatusVariable[] = "CUVET_RUN_STATUS";
// Set by `cuvet run --uncached`.
inline constexpr char kUncachedVariable[] = "CUVET_RUN_UNCACHED";

// A line that starts so is a record in the JSON log's format: a start, a summary, or a finding that
// is the first of its kind in its process.
inline constexpr std::string_view kSharedRecord = "{";
// Each process writes this line once.
inline constexpr std::string_view kSawCudaCall = "c";
// Starts each line of a record that the process could not write to stderr itself.
inline constexpr std::string_view kCarriedLine = ">";
// Starts "?PID TEXT": a note, with C escapes, that is to be shown if the run fails. "?PID" alone
// takes that process's notes back.
inline constexpr std::string_view kHeldNote = "?";
inline constexpr size_t kMostHeldNotes = 4;  // Only the latest are shown.

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_RUN_STATUS_H_
