#ifndef CUVET_TOOLS_CLI_LAUNCH_CONCLUDE_H_
#define CUVET_TOOLS_CLI_LAUNCH_CONCLUDE_H_

// What `cuvet run` learns from the processes under it, and says when the program has ended.

#include <istream>
#include <string>

#include "core/options/options.h"

namespace cuvet {

// The file through which the watched processes report to cuvet run. Empty if none can be made.
std::string CreateStatusFile();

// Reads the status file, and prints what could not reach stderr and then the verdict. Passes the
// rest on to the status file of any outer `cuvet run`. Returns whether a process found an error.
bool ConcludeRun(std::istream& lines, const std::string& outer_status_file, const Options& options,
                 int wait_status);

}  // namespace cuvet

#endif  // CUVET_TOOLS_CLI_LAUNCH_CONCLUDE_H_
