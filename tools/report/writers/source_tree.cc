#include "tools/report/writers/source_tree.h"

#include <algorithm>
#include <climits>
#include <fstream>
#include <string_view>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

// A log need not name the framework of a frame.
bool IsThirdParty(const SourceFrame& frame) {
  return !frame.framework.empty() || !FrameworkOf(frame).empty();
}

// Compares the paths as text, so both must be absolute and normalised.
bool IsWithin(const fs::path& file, const fs::path& folder) {
  const auto [in_file, in_folder] =
      std::mismatch(file.begin(), file.end(), folder.begin(), folder.end());
  return in_folder == folder.end() && in_file != file.end();
}

constexpr uintmax_t kLargestSourceMiB = 4;
constexpr size_t kLongestSourceLine = 240;
constexpr int kLinesAround = 3;

bool IsSource(const fs::path& file, std::string_view text) {
  constexpr std::string_view kExtensions[] = {
      ".c",   ".cc",  ".cpp", ".cxx", ".c++", ".cppm", ".cu",  ".cuh", ".h",
      ".hh",  ".hpp", ".hxx", ".inc", ".inl", ".ipp",  ".tcc", ".tpp", ".hip",
      ".ptx", ".py",  ".pyx", ".pxd", ".pxi", ".f",    ".for", ".f90", ".f95",
      ".f03", ".f08", ".cuf", ".rs",  ".go",  ".jl",   ".zig", ".d",   ".swift"};
  if (absl::StrContains(text, '\0')) return false;
  const std::string extension = absl::AsciiStrToLower(file.extension().native());
  return std::ranges::count(kExtensions, extension) != 0 ||
         (text.starts_with("#!") && absl::StrContains(text.substr(0, text.find('\n')), "python"));
}

std::string FitLine(std::string_view line) {
  absl::ConsumeSuffix(&line, "\r");
  size_t end = std::min(line.size(), kLongestSourceLine);
  const auto continues_character = [](char c) { return (c & 0xc0) == 0x80; };
  while (end > 0 && end < line.size() && continues_character(line[end])) --end;
  return absl::StrCat(absl::StrReplaceAll(line.substr(0, end), {{"\t", "    "}}),
                      end < line.size() ? "…" : "");
}

}  // namespace

bool HasSourceFile(const SourceFrame& frame) {
  const std::string& file = frame.file;
  return !file.empty() && file.size() < PATH_MAX && !absl::StrContains(file, '\0') &&
         !(file.starts_with('<') && file.ends_with('>'));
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

absl::StatusOr<std::string> SourceTree::ReadSource(const SourceFrame& frame) {
  const std::optional<std::string> path = RelativePath(frame);
  if (!path) return absl::NotFoundError("is not under the source root (--source-root)");
  // Links are followed first, so that the checks are of the file that is read.
  std::error_code error;
  const fs::path file = fs::canonical(root_ / *path, error);
  if (error) return absl::NotFoundError("was not found");
  if (!IsWithin(file, root_)) {
    return absl::PermissionDeniedError("is a link that leads out of the source root");
  }
  const uintmax_t size = fs::file_size(file, error);
  if (error) return absl::InvalidArgumentError("is not a regular file");
  if (size > kLargestSourceMiB << 20) {
    return absl::OutOfRangeError(absl::StrCat("is larger than ", kLargestSourceMiB, " MiB"));
  }
  std::string text(size, '\0');
  if (!std::ifstream(file).read(text.data(), static_cast<std::streamsize>(size))) {
    return absl::UnavailableError("could not be read");
  }
  if (!IsSource(file, text)) return absl::InvalidArgumentError("is not source code");
  return text;
}

absl::StatusOr<Excerpt> SourceTree::ReadExcerpt(const SourceFrame& frame) {
  if (!HasSourceFile(frame)) return absl::NotFoundError("is not a file");
  if (frame.line <= 0) return absl::NotFoundError("has no line in the log");
  const absl::StatusOr<std::string> source = ReadSource(frame);
  if (!source.ok()) return source.status();
  const std::string_view text = absl::StripSuffix(absl::StripPrefix(*source, "\ufeff"), "\n");
  Excerpt excerpt{.first_line = std::max(frame.line - kLinesAround, 1)};
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    if (++number - frame.line > kLinesAround) break;
    if (number >= excerpt.first_line) excerpt.lines.push_back(FitLine(line));
  }
  if (number < frame.line) {
    return absl::OutOfRangeError(
        absl::StrCat("has only ", Counted(number, "line"), ", so it is not the one that ran"));
  }
  return excerpt;
}

}  // namespace cuvet
