#include <algorithm>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/options/rule.h"
#include "tools/cli/commands/commands.h"
#include "tools/rules/catalogue.h"
#include "tools/rules/layout.h"

namespace cuvet {
namespace {

// One line for each rule, however long, so that the list can be searched.
int ListRules() {
  const Painter paint = OutputStyle().paint;
  const int width =
      static_cast<int>(std::ranges::max(kRuleNames, {}, &std::string_view::size).size());
  std::string_view family;
  for (const RuleDescription& rule : RuleCatalogue()) {
    if (rule.family != family) {
      std::cout << (family.empty() ? "" : "\n")
                << paint(Colour::kBold, absl::StrCat(rule.family, ":")) << "\n";
      family = rule.family;
    }
    std::cout << absl::StrFormat("  %-*s  %s %s\n", width, rule.name, rule.summary,
                                 paint(Colour::kFaint, absl::StrCat("(", rule.severity, ")")));
  }
  std::cout << "\n'cuvet rules NAME' explains one, with a wrong and a right example.\n";
  return 0;
}

std::string UnknownRule(std::string_view name, std::string_view normalised) {
  std::vector<std::string_view> similar;
  for (const std::string_view rule : kRuleNames) {
    if (!normalised.empty() && absl::StrContains(rule, normalised)) similar.push_back(rule);
  }
  return absl::StrCat(
      "unknown rule '", name, "'",
      similar.size() > 1
          ? absl::StrCat("; the nearest are '", absl::StrJoin(similar, "', '"), "'")
          : SuggestNearest(normalised, similar.empty()
                                           ? kRuleNames
                                           : std::span<const std::string_view>(similar)));
}

// `query` may be a name or a number, a part of the message, or a whole line that holds either.
bool IsAbout(const ErrorDescription& error, const std::string& query) {
  constexpr size_t kShortestPart = 4;
  const std::string message = absl::AsciiStrToLower(error.message);
  const std::vector<std::string_view> words = absl::StrSplit(query, absl::ByAnyChar(" :()'\",."));
  return (query.size() >= kShortestPart && absl::StrContains(message, query)) ||
         absl::StrContains(query, message) ||
         std::ranges::any_of(error.names, [&](std::string_view name) {
           if (absl::ascii_isdigit(name[0])) return name == query;
           return std::ranges::count(words, absl::AsciiStrToLower(name)) != 0;
         });
}

// Returns whether any of CUDA's errors matched.
bool ExplainErrors(const std::string& query) {
  const TextStyle style = OutputStyle();
  bool has_matched = false;
  for (const ErrorDescription& error : ErrorCatalogue()) {
    if (!IsAbout(error, absl::AsciiStrToLower(query))) continue;
    std::cout << (std::exchange(has_matched, true) ? "\n" : "")
              << style.paint(Colour::kBold, error.message) << " ("
              << absl::StrJoin(error.names, ", ") << ")\n"
              << Wrapped(error.meaning, style.columns);
    for (const std::string_view name : error.rules) {
      std::cout << "  " << name << ": " << FindRuleDescription(name)->summary << "\n";
    }
  }
  if (has_matched)
    std::cout << "\n'cuvet run PROGRAM' finds the line, and 'cuvet rules NAME' explains a rule.\n";
  return has_matched;
}

int ExplainRule(const std::string& name) {
  // A finding shows the name in brackets.
  const std::string normalised =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"[", ""}, {"]", ""}, {"_", "-"}});
  const RuleDescription* rule = FindRuleDescription(normalised);
  if (rule == nullptr && ExplainErrors(name)) return 0;
  if (rule == nullptr)
    return Refuse({UnknownRule(name, normalised), "'cuvet rules' lists them all"});
  const TextStyle style = OutputStyle();
  std::cout << style.paint(Colour::kBold, rule->name) << ": " << rule->summary << "\n\n"
            << LayOut(rule->explanation, style);
  return 0;
}

}  // namespace

Command RulesCommand() {
  return {.name = "rules",
          .summary = "List the rules, or explain one with examples",
          .usage = "cuvet rules [NAME | ERROR...]",
          .operands = Command::Operands::kAny,
          .operand_name = "NAME",
          .operand_help =
              "The rule, as it stands in brackets in a finding; or CUDA's name, number or message "
              "for an error",
          .flags = {HelpFlag()},
          .notes =
              "Examples:\n  cuvet rules\n  cuvet rules copy-out-of-bounds\n"
              "  cuvet rules cudaErrorIllegalAddress\n  cuvet rules device-side assert triggered",
          .run = [](const Arguments& arguments) {
            return arguments.operands.empty() ? ListRules()
                                              : ExplainRule(absl::StrJoin(arguments.operands, " "));
          }};
}

}  // namespace cuvet
