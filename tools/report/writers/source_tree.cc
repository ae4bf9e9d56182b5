#include "tools/report/writers/source_tree.h"

#include <algorithm>
#include <climits>
#include <string_view>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

// A log need not name the framework of a frame.
bool IsThirdParty(const SourceFrame& frame) {
  return !frame.framework.empty() || !FrameworkOf(frame).empty();
}

}  // namespace

bool HasSourceFile(const SourceFrame& frame) {
  const std::string& file = frame.file;
  return !file.empty() && file.size() < PATH_MAX && !absl::StrContains(file, '\0') &&
         !(file.starts_with('<') && file.ends_with('>'));
}

bool IsWithin(const fs::path& file, const fs::path& folder) {
  const auto [in_file, in_folder] =
      std::mismatch(file.begin(), file.end(), folder.begin(), folder.end());
  return in_folder == folder.end() && in_file != file.end();
}

SourceTree::SourceTree(const std::string& root) : is_named_(!root.empty()) {
  std::error_code error;
  root_ = fs::weakly_canonical(fs::absolute(is_named_ ? root : ".", error), error);
  if (error) root_ = is_named_ ? root : ".";
  if (!root_.has_filename()) root_ = root_.parent_path();
}

std::optional<std::string> SourceTree::RelativePath(const SourceFrame& frame) {
  if (!HasSourceFile(frame)) return std::nullopt;
  const auto [entry, is_new] = searched_.try_emplace(frame.file);
  if (is_new) {
    // Bazel's debug information gives this as the compilation folder.
    const fs::path file = absl::StripPrefix(frame.file, "/proc/self/cwd/");
    entry->second = Search(file.lexically_normal(), IsThirdParty(frame));
  }
  return entry->second;
}

std::optional<std::string> SourceTree::Search(const fs::path& file, bool is_third_party) const {
  std::error_code error;
  if (file.is_absolute()) {
    if (IsWithin(file, root_)) return file.lexically_relative(root_);
    const fs::path real = fs::canonical(file, error);
    if (!error && IsWithin(real, root_)) return real.lexically_relative(root_);
    // The file exists outside the root. Look for a copy only if the user gave --source-root.
    if (!error && !is_named_) return std::nullopt;
  }
  if (is_third_party) return std::nullopt;
  // Built elsewhere: the longest tail of the path that names a file here.
  for (std::string_view tail = file.native();;) {
    if (!tail.starts_with('/') && !tail.starts_with("../") &&
        fs::is_regular_file(root_ / tail, error)) {
      return std::string(tail);
    }
    const size_t slash = tail.find('/');
    if (slash == std::string_view::npos) return std::nullopt;
    tail.remove_prefix(slash + 1);
  }
}

const SourceFrame* SourceTree::OwnFrame(std::span<const SourceFrame> stack) {
  const auto remoteness = [&](const SourceFrame& frame) {
    if (!HasSourceFile(frame)) return frame.framework.empty() ? 3 : 4;
    if (IsThirdParty(frame)) return 2;
    return RelativePath(frame) ? 0 : 1;
  };
  return stack.empty() ? nullptr : &*std::ranges::min_element(stack, {}, remoteness);
}

}  // namespace cuvet
