// Writing to files and to stderr from inside someone else's process. No signal, cancellation or
// descriptor is left behind, and what one call writes never mixes with another process's.
#ifndef CUVET_CORE_REPORT_OUTPUT_H_
#define CUVET_CORE_REPORT_OUTPUT_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/base/terminal.h"

namespace cuvet {

// Returns an errno, or zero. After an error, none of the text stays in a regular file.
int AppendToFile(const std::string& path, std::string_view text, bool create);

// Notes which file stderr is. Call it before the program can have closed or replaced it.
void RememberStderr();

// Descriptor 2 may have become one of the program's own files. The text then goes to the stderr
// that the process started with. Returns false if that cannot be reached, or does not take it all.
bool WriteToStderr(absl::FunctionRef<std::string(const Painter&)> compose);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_OUTPUT_H_
