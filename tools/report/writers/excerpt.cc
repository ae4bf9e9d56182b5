#include "tools/report/writers/excerpt.h"

#include <algorithm>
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

namespace cuvet {
namespace {

constexpr uintmax_t kLargestSourceMiB = 4;
constexpr size_t kLongestSourceLine = 240;
constexpr int kLinesAround = 3;

bool IsSource(const std::filesystem::path& file, std::string_view text) {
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

absl::StatusOr<std::string> ReadSource(SourceTree& tree, const SourceFrame& frame) {
  const std::optional<std::string> path = tree.RelativePath(frame);
  if (!path) return absl::NotFoundError("is not under the source root (--source-root)");
  // Links are followed first, so that the checks are of the file that is read.
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(tree.root() / *path, error);
  if (error) return absl::NotFoundError("was not found");
  if (!IsWithin(file, tree.root())) {
    return absl::PermissionDeniedError("is a link that leads out of the source root");
  }
  const uintmax_t size = std::filesystem::file_size(file, error);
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

std::string FitLine(std::string_view line) {
  absl::ConsumeSuffix(&line, "\r");
  size_t end = std::min(line.size(), kLongestSourceLine);
  const auto continues_character = [](char c) { return (c & 0xc0) == 0x80; };
  while (end > 0 && end < line.size() && continues_character(line[end])) --end;
  return absl::StrCat(absl::StrReplaceAll(line.substr(0, end), {{"\t", "    "}}),
                      end < line.size() ? "…" : "");
}

}  // namespace

absl::StatusOr<Excerpt> ReadExcerpt(SourceTree& tree, const SourceFrame& frame) {
  if (!HasSourceFile(frame)) return absl::NotFoundError("is not a file");
  if (frame.line <= 0) return absl::NotFoundError("has no line in the log");
  const absl::StatusOr<std::string> source = ReadSource(tree, frame);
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
