// From the paths on a command line to the bytes of logs.
#ifndef CUVET_TOOLS_REPORT_LOG_FILES_H_
#define CUVET_TOOLS_REPORT_LOG_FILES_H_

#include <span>
#include <string>

#include "tools/report/merger.h"

namespace cuvet {

// Reads files, the files in and under folders, and for "-" standard input, each once. In a folder,
// it passes over hidden files, reports and the files in `ignored`. Shows its progress if stderr is
// a terminal.
void ReadLogs(std::span<const std::string> paths, std::span<const std::string> ignored,
              Merger& merger);

// Whether `path` is a regular file with records, which a report must not replace.
bool HoldsRecords(const std::string& path);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_LOG_FILES_H_
