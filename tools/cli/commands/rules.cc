#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/options/rule.h"
#include "tools/cli/command_line/help.h"
#include "tools/cli/commands/commands.h"
#include "tools/rules/catalogue.h"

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

int ExplainRule(const std::string& name) {
  // A finding shows the name in brackets.
  const std::string normalised =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"[", ""}, {"]", ""}, {"_", "-"}});
  const RuleDescription* rule = FindRuleDescription(normalised);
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
          .usage = "cuvet rules [NAME]",
          .operands = Command::Operands::kAtMostOne,
          .operand_name = "NAME",
          .operand_help = "The rule, as it stands in brackets in a finding",
          .flags = {HelpFlag()},
          .notes = "Examples:\n  cuvet rules\n  cuvet rules copy-out-of-bounds",
          .run = [](const Arguments& arguments) {
            return arguments.operands.empty() ? ListRules() : ExplainRule(arguments.operands[0]);
          }};
}

}  // namespace cuvet
