#ifndef CUVET_TOOLS_REPORT_WRITERS_SOURCE_TREE_H_
#define CUVET_TOOLS_REPORT_WRITERS_SOURCE_TREE_H_

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/stack/symbolizer.h"

namespace cuvet {

struct Excerpt {
  int first_line = 1;
  std::vector<std::string> lines;  // Without tabs, and cut if long.
};

// Finds the files that frames name in the project's folder, wherever the program was built. A log
// may name any path, so this also decides what may be quoted.
class SourceTree {
 public:
  // An empty `root` means the current folder.
  explicit SourceTree(const std::string& root);

  const std::filesystem::path& root() const { return root_; }

  // The frame's file relative to the root, or nothing if it is not in the project.
  std::optional<std::string> RelativePath(const SourceFrame& frame);

  // The frame to show the user: the innermost in the project, or else the innermost that is not
  // a framework's or the system's, or else the innermost with a file. Null only for no frames.
  const SourceFrame* OwnFrame(std::span<const SourceFrame> stack);

  // The frame's line with those around it. An error's message follows the file's name in a
  // sentence.
  absl::StatusOr<Excerpt> ReadExcerpt(const SourceFrame& frame);

 private:
  absl::StatusOr<std::string> ReadSource(const SourceFrame& frame);
  std::optional<std::string> Search(const std::filesystem::path& file, bool is_third_party) const;

  std::filesystem::path root_;
  bool is_named_;  // Whether the user gave the root.
  absl::flat_hash_map<std::string, std::optional<std::string>> searched_;
};

// False without debug information, and for Python's "<string>" and the like.
bool HasSourceFile(const SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_SOURCE_TREE_H_
