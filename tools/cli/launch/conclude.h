#ifndef CUVET_TOOLS_CLI_LAUNCH_CONCLUDE_H_
#define CUVET_TOOLS_CLI_LAUNCH_CONCLUDE_H_

// What `cuvet run` learns from the processes under it, and says when the program has ended.

#include <optional>
#include <string>
#include <vector>

#include "core/options/options.h"

namespace cuvet {

// A note about a library's failed call, which is shown only if the run fails.
struct HeldNote {
  std::string text;
  std::string log_path;  // Empty for stderr.
};

// What the processes left in the folder; see core/options/run_status.h.
struct RunStatus {
  bool saw_cuda_call = false;
  std::string records;
  std::string carried_lines;
  std::vector<HeldNote> held_notes;  // Oldest first.
};

// The folder through which the watched processes report to cuvet run. Empty if none can be made.
std::string CreateStatusFolder();

// Reads the folder and removes it. Empty if it was gone already.
std::optional<RunStatus> TakeStatus(std::string folder);

// Prints what could not reach stderr, and then the verdict. Passes the rest on to the folder of any
// outer `cuvet run`. Returns whether a process found an error.
bool ConcludeRun(const RunStatus& status, const std::string& outer_folder, const Options& options,
                 int wait_status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_LAUNCH_CONCLUDE_H_
