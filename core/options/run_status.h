// How the processes under `cuvet run` tell it what they saw: through files in the folder that the
// variable names.
#ifndef CUVET_CORE_OPTIONS_RUN_STATUS_H_
#define CUVET_CORE_OPTIONS_RUN_STATUS_H_

#include <functional>
#include <string>
#include <string_view>

namespace cuvet {

inline constexpr char kRunStatusVariable[] = "CUVET_RUN_STATUS";
// Set by `cuvet run --uncached`.
inline constexpr char kUncachedVariable[] = "CUVET_RUN_UNCACHED";

// All processes append lines to this file.
inline constexpr std::string_view kStatusFile = "/status";
// A line that starts so is a record in the JSON log's format: a start, a summary, or a finding that
// is the first of its kind in its process.
inline constexpr std::string_view kSharedRecord = "{";
// Each process writes this line once.
inline constexpr std::string_view kSawCudaCall = "c";
// Starts each line of a record that the process could not write to stderr itself.
inline constexpr std::string_view kCarriedLine = ">";

// Followed by a process's id, names the file that the process overwrites with the notes that are to
// be shown if the run fails. Its first line is the path of their log, or empty for stderr. Each
// further line is a note, up to the closing line. All have C escapes.
inline constexpr std::string_view kHeldNotesFile = "/held.";
// A process that exits with 0 puts this in place of its id. It may have passed an error on to
// another process, so the last one's notes are shown too, but not those of a whole suite of tests.
inline constexpr std::string_view kLastToSucceed = "succeeded";

// The closing line is a hash of those before it, so that a half-overwritten file is not believed.
inline std::string ClosingLineFor(std::string_view lines) {
  return std::to_string(std::hash<std::string_view>()(lines));
}

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_RUN_STATUS_H_
