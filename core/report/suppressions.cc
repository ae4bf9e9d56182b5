#include "core/report/suppressions.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/settings.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

// In the order of Suppressions::Key, followed by "sites", which is not a condition.
constexpr std::string_view kKeys[] = {"rule",    "kernel", "function", "file",
                                      "library", "api",    "at",       "sites"};
constexpr std::string_view kFileVersion = "1";
constexpr size_t kMostBadLines = 20;
constexpr size_t kLongestComplaint = 300;

bool IsLiteral(std::string_view glob) {
  return std::ranges::none_of(glob,
                              [](char c) { return c == '*' || c == '?' || c == '[' || c == '\\'; });
}

// By bytes, so that the watched program's locale makes no difference.
bool GlobMatches(const std::string& glob, std::string_view text) {
  static const locale_t bytes = newlocale(LC_ALL_MASK, "C", nullptr);
  const locale_t previous = uselocale(bytes);
  const bool matches = fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
  uselocale(previous);
  return matches;
}

bool Matches(const std::string& glob, std::string_view text) {
  return glob == text || (!IsLiteral(glob) && GlobMatches(glob, text));
}

// A path matches whole, or from any of its folders on.
bool MatchesPath(const std::string& glob, std::string_view path) {
  if (path.empty()) return false;
  if (path.ends_with(glob) &&
      (path.size() == glob.size() || path[path.size() - glob.size() - 1] == '/')) {
    return true;
  }
  return !IsLiteral(glob) && (GlobMatches(glob, path) || GlobMatches("*/" + glob, path));
}

bool Holds(const Suppressions::Condition& condition, std::string_view rule, std::string_view kernel,
           const CallSite& site) {
  using enum Suppressions::Key;
  const auto& [key, glob] = condition;
  if (key == kRule) return Matches(glob, rule);
  if (key == kKernel) return !kernel.empty() && Matches(glob, kernel);
  if (key == kApi) return Matches(glob, site.api);
  if (key == kAt) {
    return std::ranges::any_of(site.InnerPlaces(),
                               [&](const std::string& place) { return Matches(glob, place); });
  }
  return std::ranges::any_of(site.stack, [&](const SourceFrame& frame) {
    if (key == kFunction) return Matches(glob, frame.function);
    return MatchesPath(glob, key == kFile ? frame.file : frame.library);
  });
}

std::vector<Setting> SettingsOfLine(std::string_view line) {
  std::vector<Setting> settings = SplitSettings(line, " \t");
  const auto is_comment = [](const Setting& setting) { return setting.key.starts_with('#'); };
  settings.erase(std::ranges::find_if(settings, is_comment), settings.end());
  return settings;
}

// Returns what is wrong with `setting`, if anything.
std::string AddCondition(const Setting& setting, Suppressions::Entry& entry) {
  const auto& [name, glob, problem] = setting;
  if (!problem.empty()) return problem;
  const auto* known = std::ranges::find(kKeys, name);
  if (known == std::end(kKeys)) {
    return absl::StrCat("unknown key '", name, "'", SuggestNearest(name, kKeys));
  }
  if (glob.empty()) return absl::StrCat("'", name, "' has no value");
  if (glob.starts_with("“") || glob.starts_with("‘")) {
    return absl::StrCat("the quote after '", name, "=' is a curly one; use \"");
  }
  if (name == "sites") {
    const bool is_count = absl::SimpleAtoi(glob, &entry.most_sites) && entry.most_sites != 0;
    return is_count ? "" : absl::StrCat("sites: '", glob, "' is not a number from 1");
  }
  const auto key = static_cast<Suppressions::Key>(known - kKeys);
  const auto names_it = [&](std::string_view rule) { return Matches(glob, rule); };
  if (key == Suppressions::Key::kRule && std::ranges::none_of(kRuleNames, names_it)) {
    entry.unknown_rule =
        absl::StrCat("no rule matches '", glob, "'", SuggestNearest(glob, kRuleNames));
  }
  entry.conditions.push_back({key, glob});
  return "";
}

// Returns why this line makes the whole file unusable, or empty.
std::string ProblemWithFile(const LineReader::Line& line, size_t bytes_so_far, size_t entries) {
  if (line.text.find('\0') != std::string_view::npos) {
    return "it is not UTF-8 text, nor UTF-16 with a byte order mark";
  }
  if (line.is_too_long) {
    return absl::StrCat("the line is longer than ", Bytes(Suppressions::kLongestLine));
  }
  if (bytes_so_far > Suppressions::kLargestFile) {
    return absl::StrCat("the file is larger than ", Bytes(Suppressions::kLargestFile));
  }
  if (entries > Suppressions::kMostEntries) {
    return absl::StrCat("the file has more than ", Grouped(Suppressions::kMostEntries), " entries");
  }
  return "";
}

}  // namespace

Suppressions Suppressions::Parse(ByteSource source, std::string_view file_name,
                                 std::vector<std::string>& problems, UnknownRules unknown_rules) {
  const auto complain = [&](uint64_t line, std::string_view cause, std::string_view effect) {
    problems.push_back(absl::StrCat(file_name, ":", line, ": ", cause.substr(0, kLongestComplaint),
                                    cause.size() > kLongestComplaint ? "...; " : "; ", effect));
  };
  LineReader lines(std::move(source), kLongestLine);
  Suppressions suppressions;
  size_t bytes = 0;
  size_t bad_lines = 0;
  while (const std::optional<LineReader::Line> line = lines.Next()) {
    bytes += line->text.size() + 1;
    const std::vector<Setting> settings = SettingsOfLine(line->text);
    const size_t entries = suppressions.entries_.size() + (settings.empty() ? 0 : 1);
    if (const std::string problem = ProblemWithFile(*line, bytes, entries); !problem.empty()) {
      complain(line->number, problem, "none of its suppressions apply");
      return {};
    }
    if (settings.empty()) continue;
    if (settings.size() == 1 && settings[0].key == "version") {
      if (settings[0].value == kFileVersion) continue;
      complain(line->number,
               absl::StrCat("this cuvet reads version ", kFileVersion, ", not ", settings[0].value),
               "the rest of the file is ignored");
      return suppressions;
    }
    Entry entry{.line = line->number};
    std::string problem;
    for (const Setting& setting : settings) {
      if (problem.empty()) problem = AddCondition(setting, entry);
    }
    if (problem.empty() && entry.conditions.empty()) problem = "'sites' needs a condition too";
    if (problem.empty() && unknown_rules == UnknownRules::kRefuse) problem = entry.unknown_rule;
    if (problem.empty()) {
      entry.text = TextOf(entry.conditions);
      if (entry.most_sites != 0) absl::StrAppend(&entry.text, " sites=", entry.most_sites);
      suppressions.entries_.push_back(std::move(entry));
    } else if (++bad_lines < kMostBadLines) {
      complain(line->number, problem, "the line is ignored");
    } else {
      complain(line->number, problem, "after so many bad lines, the rest of the file is ignored");
      return suppressions;
    }
  }
  if (lines.failure().empty()) return suppressions;
  complain(lines.line_number(), lines.failure(), "none of its suppressions apply");
  return {};
}

Suppressions Suppressions::Load(const std::string& path, std::vector<std::string>& problems,
                                UnknownRules unknown_rules) {
  if (path.empty()) return {};
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    problems.push_back(absl::StrCat("cannot read the suppressions in ", path, ": ",
                                    std::generic_category().message(errno)));
    return {};
  }
  Suppressions suppressions = Parse(BytesOf(file), path, problems, unknown_rules);
  close(file);
  return suppressions;
}

std::string Suppressions::TextOf(std::span<const Condition> conditions) {
  std::string text;
  for (const auto& [key, glob] : conditions) {
    const bool needs_quotes = glob.find_first_of(" \t\v\f\"'") != std::string::npos;
    absl::StrAppend(&text, text.empty() ? "" : " ", kKeys[static_cast<size_t>(key)], "=",
                    needs_quotes ? Quoted(glob) : glob);
  }
  return text;
}

bool Suppressions::Apply(std::string_view rule, std::string_view kernel, const CallSite& site) {
  const auto holds = [&](const Condition& condition) {
    return Holds(condition, rule, kernel, site);
  };
  const std::string place = site.Place();
  bool is_suppressed = false;
  std::vector<Entry*> limited_entries;
  for (Entry& entry : entries_) {
    if (!std::ranges::all_of(entry.conditions, holds)) continue;
    if (entry.most_sites == 0 || entry.sites.contains(place)) {
      is_suppressed = entry.is_used = true;
    } else {
      limited_entries.push_back(&entry);
    }
  }
  if (is_suppressed) return true;
  for (Entry* entry : limited_entries) {
    if (entry->sites.size() == entry->most_sites) continue;
    entry->sites.insert(place);
    return entry->is_used = true;
  }
  for (Entry* entry : limited_entries) entry->is_outgrown = true;
  return false;
}

void Suppressions::MarkUsed(std::string_view text) {
  for (Entry& entry : entries_) {
    if (entry.text == text) entry.is_used = entry.is_used_by_process = true;
  }
}

bool Suppressions::Entry::MatchesAnyFrame() const {
  return std::ranges::any_of(conditions, [](const Condition& condition) {
    return condition.key == Key::kFunction || condition.key == Key::kFile ||
           condition.key == Key::kLibrary;
  });
}

}  // namespace cuvet
