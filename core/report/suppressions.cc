#include "core/report/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

constexpr std::string_view kKeys[] = {"rule", "function", "file", "library", "kernel"};
constexpr std::string_view kVersion = "1";
constexpr size_t kLargestFile = 16 << 20;

bool Matches(const std::string& glob, std::string_view text) {
  return glob == text || fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

// A path matches whole, or from any of its folders on.
bool MatchesPath(const std::string& glob, std::string_view path) {
  return !path.empty() && (Matches(glob, path) || Matches("*/" + glob, path));
}

bool Matches(const Setting& condition, const Finding& finding, const CallSite& site) {
  const auto& [key, glob, problem] = condition;
  if (key == "rule") return Matches(glob, NameOf(finding.rule));
  if (key == "kernel") return !finding.kernel.empty() && Matches(glob, finding.kernel);
  return std::ranges::any_of(site.stack, [&](const SourceFrame& frame) {
    if (key == "function") return Matches(glob, frame.function);
    return MatchesPath(glob, key == "file" ? frame.file : frame.library);
  });
}

std::string ProblemWith(const Setting& condition) {
  const auto& [key, glob, problem] = condition;
  if (!problem.empty()) return problem;
  if (std::ranges::count(kKeys, key) == 0) {
    return absl::StrCat("unknown key '", key, "'; the nearest is '", Nearest(key, kKeys), "'");
  }
  if (glob.empty()) return absl::StrCat("'", key, "' has no value");
  const auto names_it = [&](std::string_view rule) { return Matches(glob, rule); };
  if (key == "rule" && std::ranges::none_of(kRuleNames, names_it)) {
    return absl::StrCat("no rule matches '", glob, "'; the nearest is '", Nearest(glob, kRuleNames),
                        "'");
  }
  return "";
}

}  // namespace

Suppressions Suppressions::Parse(std::string_view text, std::string_view file_name,
                                 std::vector<std::string>& problems) {
  Suppressions suppressions;
  if (text.find('\0') != std::string_view::npos) {
    problems.push_back(absl::StrCat(file_name, " is not UTF-8 text, so nothing is suppressed"));
    return suppressions;
  }
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string place = absl::StrCat(file_name, ":", ++number, ": ");
    std::vector<Setting> entry = SplitSettings(line, " \t");
    const auto is_comment = [](const Setting& setting) { return setting.key.starts_with('#'); };
    entry.erase(std::ranges::find_if(entry, is_comment), entry.end());
    if (entry.size() == 1 && entry[0].key == "version") {
      if (entry[0].value == kVersion) continue;
      problems.push_back(absl::StrCat(place, "this cuvet reads version ", kVersion, ", not ",
                                      entry[0].value, "; the rest of the file is ignored"));
      break;
    }
    const size_t known_problems = problems.size();
    for (const Setting& condition : entry) {
      if (const std::string problem = ProblemWith(condition); !problem.empty()) {
        problems.push_back(absl::StrCat(place, problem, "; the line is ignored"));
        break;
      }
    }
    if (!entry.empty() && problems.size() == known_problems) {
      suppressions.entries_.push_back(std::move(entry));
    }
  }
  return suppressions;
}

Suppressions Suppressions::Load(const std::string& path, std::vector<std::string>& problems) {
  if (path.empty()) return {};
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  char block[4096];
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0 &&
         text.size() <= kLargestFile) {
    text.append(block, std::fread(block, 1, sizeof(block), file.get()));
  }
  if (file && std::feof(file.get()) != 0) return Parse(text, path, problems);
  const int error = text.size() > kLargestFile ? EFBIG : errno;
  problems.push_back(absl::StrCat("cannot read the suppressions in ", path, ": ",
                                  std::generic_category().message(error)));
  return {};
}

bool Suppressions::Match(const Finding& finding, const CallSite& site) const {
  return std::ranges::any_of(entries_, [&](const std::vector<Setting>& entry) {
    return std::ranges::all_of(
        entry, [&](const Setting& condition) { return Matches(condition, finding, site); });
  });
}

}  // namespace cuvet
