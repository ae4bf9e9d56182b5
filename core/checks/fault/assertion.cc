#include "core/checks/fault/assertion.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/stack/frameworks.h"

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

std::string_view WithoutReturnType(std::string_view function) {
  int depth = 0;
  for (size_t at = function.size(); at-- > 0;) {
    depth += BracketStep(function[at]);
    const bool ends_type = depth == 0 && absl::StrContains(" *&", function[at]);
    if (ends_type && at + 1 < function.size()) return function.substr(at + 1);
  }
  return function;
}

// Parses "a.cu:5: void Fill(T *) [with T = int]". The function may be missing.
SourceFrame ParsePlace(std::string_view text) {
  SourceFrame place;
  for (size_t at = text.find(':'); at != std::string_view::npos; at = text.find(':', at + 1)) {
    const auto [line, signature] = std::pair<std::string_view, std::string_view>(
        absl::StrSplit(text.substr(at + 1), absl::MaxSplits(": ", 1)));
    if (!absl::SimpleAtoi(line, &place.line)) continue;
    place.file = text.substr(0, at);
    place.function =
        WithoutReturnType(FunctionName(signature.substr(0, signature.find(" [with "))));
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
  return FailedAssertion{ParsePlace(*place), std::string(absl::StripSuffix(line, "` failed.")),
                         *block, *thread};
}

}  // namespace

bool HaveSameBareName(std::string_view a, std::string_view b) {
  return !BareName(a).empty() && BareName(a) == BareName(b);
}

void AssertionReader::Read(std::string_view line) {
  std::optional<FailedAssertion> failed = ParseAssertion(line);
  if (!failed) return;
  const auto identity = [](const FailedAssertion& each) {
    return std::tie(each.place.file, each.place.line, each.place.function, each.condition);
  };
  if (assertions_.size() < kMostAssertions &&
      std::ranges::count(assertions_, identity(*failed), identity) == 0) {
    failed->place.framework = FrameworkOf(failed->place);
    assertions_.push_back(*std::move(failed));
  }
}

}  // namespace cuvet
