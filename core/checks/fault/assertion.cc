#include "core/checks/fault/assertion.h"

#include <algorithm>
#include <cstdio>
#include <tuple>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

// Parses "a.cu:5: void Fill(T *) [with T = int]". The function may be missing.
SourceFrame ParsePlace(std::string_view text) {
  SourceFrame place;
  for (size_t at = text.find(':'); at != std::string_view::npos; at = text.find(':', at + 1)) {
    const auto [line, signature] = std::pair<std::string_view, std::string_view>(
        absl::StrSplit(text.substr(at + 1), absl::MaxSplits(": ", 1)));
    if (!absl::SimpleAtoi(line, &place.line)) continue;
    place.file = text.substr(0, at);
    place.function =
        WithoutReturnType(FunctionName(signature.substr(0, signature.find(" [with "))), " *&");
    return place;
  }
  return {};
}

// "PLACE: block: [0,0,0], thread: [96,0,0] Assertion `n > 0` failed."
std::optional<FailedAssertion> ParseAssertion(std::string_view line) {
  const auto [place, rest] = std::pair<std::string_view, std::string>(
      absl::StrSplit(line, absl::MaxSplits(": block: ", 1)));
  Dim block;
  Dim thread;
  int condition_start = 0;
  std::sscanf(rest.c_str(), "[%u,%u,%u], thread: [%u,%u,%u] Assertion `%n", &block.x, &block.y,
              &block.z, &thread.x, &thread.y, &thread.z, &condition_start);
  if (condition_start == 0) return std::nullopt;
  const std::string condition(absl::StripSuffix(rest.substr(condition_start), "` failed."));
  return FailedAssertion{ParsePlace(place), condition, block, thread};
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
