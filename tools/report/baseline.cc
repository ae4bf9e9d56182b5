#include "tools/report/baseline.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/line_reader.h"
#include "core/base/terminal.h"
#include "core/report/suppressions.h"

namespace cuvet {
namespace {

constexpr size_t kLongestName = 2000;
constexpr size_t kLongestComment = 200;

// A one-line glob that matches `name`. Bytes that the log could not hold become a wildcard.
std::string GlobOf(std::string_view name) {
  const bool is_cut = name.size() > kLongestName;
  const bool is_exact = !is_cut && Printable(name) == name && !absl::StrContains(name, "\ufffd");
  std::string glob;
  bool follows_wildcard = false;
  for (const char c : name.substr(0, kLongestName)) {
    const bool is_wild = !is_exact && !absl::ascii_isprint(c);
    if (!is_wild)
      absl::StrAppend(&glob, absl::StrContains("*?[\\", c) ? "\\" : "", std::string(1, c));
    if (is_wild && !follows_wildcard) glob += '*';
    follows_wildcard = is_wild;
  }
  return is_cut ? glob + "*" : glob;
}

// Lines and offsets are left out, so that the entry outlasts edits and builds.
std::string ConditionsFor(const LoggedFinding& finding) {
  using enum Suppressions::Key;
  std::vector<Suppressions::Condition> conditions = {{kRule, GlobOf(finding.rule)}};
  if (!finding.site.api.empty()) conditions.push_back({kApi, GlobOf(finding.site.api)});
  if (!finding.kernel.empty()) conditions.push_back({kKernel, GlobOf(finding.kernel)});
  conditions.push_back({kAt, GlobOf(finding.site.Routine())});
  return Suppressions::TextOf(conditions);
}

}  // namespace

absl::StatusOr<size_t> AppendBaseline(std::span<const FindingGroup> groups,
                                      const std::string& path) {
  struct Entry {
    const LoggedFinding* example = nullptr;
    std::set<std::string> places;
  };
  std::map<std::string, Entry> entries;
  for (const FindingGroup& group : groups) {
    Entry& entry = entries[ConditionsFor(group.first)];
    if (entry.example == nullptr || entry.example->headline.empty()) entry.example = &group.first;
    entry.places.insert(group.first.site.Place());
  }

  std::ifstream existing(path);
  const std::string old(std::istreambuf_iterator<char>(existing), {});
  const LineReader lines(BytesOf(old), Suppressions::kLongestLine);
  if (lines.is_gzipped() || lines.utf16_order()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot add to ", path, ", which is gzipped or UTF-16; save it as plain UTF-8"));
  }
  std::string added = old.empty() ? "version=1\n" : old.ends_with('\n') ? "" : "\n";
  for (const auto& [conditions, entry] : entries) {
    const std::string_view headline = entry.example->headline;
    absl::StrAppend(&added, "\n# ", Printable(headline.substr(0, kLongestComment)), "\n",
                    conditions, " sites=", entry.places.size(), "\n");
  }
  if (!(std::ofstream(path, std::ios::app) << added).flush()) {
    return absl::UnavailableError(absl::StrCat("cannot write ", path, ": ", std::strerror(errno)));
  }
  return entries.size();
}

}  // namespace cuvet
