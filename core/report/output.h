// Writes to files and to stderr without disturbing the checked program: no signal is raised, no
// thread is cancelled, no descriptor stays open, and processes' writes do not interleave.
#ifndef CUVET_CORE_REPORT_OUTPUT_H_
#define CUVET_CORE_REPORT_OUTPUT_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/base/terminal.h"

namespace cuvet {

// Returns an errno, or zero. After an error, none of the text stays in a regular file.
int AppendToFile(const std::string& path, std::string_view text, bool create);

// Writes over the start of a file, which it creates if need be. The rest stays, so the text must
// mark its own end: ext4 goes to the disk for a file that is truncated or replaced, which is slow.
// If the write fails, it removes the file and returns false.
bool OverwriteStartOfFile(const std::string& path, std::string_view text);

// Reads such a file, between two writes. Empty after an error.
std::string ReadBetweenWrites(const std::string& path);

// Notes which file stderr is. Call it before the program can have closed or replaced it.
void RememberStderr();

// Writes to stderr. If the program has reused descriptor 2 for a file of its own, writes to the
// stderr that the process started with. Returns false unless all of the text was written.
bool WriteToStderr(absl::FunctionRef<std::string(const Painter&)> compose);

// What a process has left to say if it fails without running its exit handlers.
struct LastWords {
  std::string text;
  std::string log_path;  // If empty or not writable, the text goes to stderr.
};

void SetLastWords(LastWords words);
// Signal-safe. Writes once, and only in the process that set them.
void WriteLastWords();

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_OUTPUT_H_
