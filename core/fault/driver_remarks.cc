#include "core/fault/driver_remarks.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

// Returns what precedes `mark`, and leaves in `text` what follows it.
std::optional<std::string_view> TakeUntil(std::string_view mark, std::string_view& text) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at + mark.size());
  return taken;
}

std::optional<Dim> ParseIndex(std::optional<std::string_view> text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text.value_or(""), ',');
  Dim index;
  const bool is_valid = parts.size() == 3 && absl::SimpleAtoi(parts[0], &index.x) &&
                        absl::SimpleAtoi(parts[1], &index.y) &&
                        absl::SimpleAtoi(parts[2], &index.z);
  return is_valid ? std::optional(index) : std::nullopt;
}

// "a.cu:5: void Fill(T *) [with T = int]", where the function may be missing.
SourceFrame ParsePlace(std::string_view text) {
  SourceFrame place;
  for (size_t at = text.find(':'); at != std::string_view::npos; at = text.find(':', at + 1)) {
    const auto [line, signature] = std::pair<std::string_view, std::string_view>(
        absl::StrSplit(text.substr(at + 1), absl::MaxSplits(": ", 1)));
    if (!absl::SimpleAtoi(line, &place.line)) continue;
    place.file = text.substr(0, at);
    place.function = FunctionName(signature.substr(0, signature.find(" [with ")));
    return place;
  }
  return {};
}

// "PLACE: block: [0,0,0], thread: [96,0,0] Assertion `n > 0` failed."
std::optional<FailedAssertion> ParseAssertion(std::string_view line) {
  const std::optional<std::string_view> place = TakeUntil(": block: [", line);
  const std::optional<Dim> block = ParseIndex(TakeUntil("], thread: [", line));
  const std::optional<Dim> thread = ParseIndex(TakeUntil("] Assertion `", line));
  if (!place || !block || !thread) return std::nullopt;
  return FailedAssertion{
      ParsePlace(*place), std::string(absl::StripSuffix(line, "` failed.")), {*block, *thread}};
}

// "Fill" of "void ns::Fill<int>". Empty for an operator.
std::string_view BareName(std::string_view function) {
  for (int depth = 0; !function.empty() && (depth != 0 || function.back() == '>');) {
    depth += BracketStep(function.back());
    function.remove_suffix(1);
  }
  const auto start = std::find_if(function.rbegin(), function.rend(),
                                  [](char c) { return !absl::ascii_isalnum(c) && c != '_'; });
  return {start.base(), function.end()};
}

}  // namespace

bool FailedAssertion::IsIn(std::string_view function) const {
  return !BareName(function).empty() && BareName(function) == BareName(place.function);
}

bool DriverRemarks::Read(std::string_view line) {
  if (std::optional<FailedAssertion> failed = ParseAssertion(line)) {
    if (!std::exchange(has_failed_assertion, true)) {
      assertion = std::move(failed);
    } else if (assertion && (assertion->place.file != failed->place.file ||
                             assertion->place.line != failed->place.line)) {
      assertion.reset();
    }
    return false;
  }
  // "[12:00:00.000000] coredump:   #1\t0x7f02f77b0a70\t_Z4FillPi", the innermost first.
  if (!line.starts_with('[') || !TakeUntil("] coredump: ", line)) return false;
  if (absl::StripLeadingAsciiWhitespace(line).starts_with('#')) {
    outermost_function = line.substr(line.find_last_of("\t ") + 1);
  }
  return true;
}

}  // namespace cuvet
