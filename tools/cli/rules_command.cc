#include "tools/cli/rules_command.h"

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
#include "tools/cli/help.h"
#include "tools/cli/usage.h"
#include "tools/rules/catalogue.h"
#include "tools/rules/explanation.h"

namespace cuvet {
namespace {

// One line for each rule, however long, so that the list can be searched.
void ListRules() {
  const Painter paint = OutputStyle().paint;
  const int width =
      static_cast<int>(std::ranges::max(kRuleNames, {}, &std::string_view::size).size());
  std::string_view family;
  for (const RuleDescription& rule : RuleCatalogue()) {
    if (rule.family != family) {
      std::cout << (family.empty() ? "" : "\n") << paint(Colour::kBold, rule.family + ":") << "\n";
      family = rule.family;
    }
    std::cout << absl::StrFormat("  %-*s  %s %s\n", width, rule.name, rule.summary,
                                 paint(Colour::kFaint, "(" + rule.severity + ")"));
  }
  std::cout << "\n'cuvet rules NAME' explains one, with a wrong and a right example.\n";
}

std::string UnknownRule(std::string_view name, std::string_view spelt) {
  std::vector<std::string_view> holders;
  for (const std::string_view rule : kRuleNames) {
    if (!spelt.empty() && absl::StrContains(rule, spelt)) holders.push_back(rule);
  }
  if (holders.empty()) holders.push_back(Nearest(spelt, kRuleNames));
  return absl::StrCat("unknown rule '", name, "'; the nearest ", holders.size() > 1 ? "are" : "is",
                      " '", absl::StrJoin(holders, "', '"), "'");
}

int ExplainRule(const std::string& name) {
  // A finding shows the name in brackets.
  const std::string spelt =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"[", ""}, {"]", ""}, {"_", "-"}});
  const RuleDescription* rule = FindRuleDescription(spelt);
  if (rule == nullptr) return Refuse({UnknownRule(name, spelt), "'cuvet rules' lists them all"});
  const TextStyle style = OutputStyle();
  std::cout << style.paint(Colour::kBold, rule->name) << ": " << rule->summary << "\n\n"
            << ExplanationAsText(*rule, style);
  return 0;
}

}  // namespace

void AddRulesCommand(CLI::App& app, int& status) {
  CLI::App* rules = app.add_subcommand("rules", "List the rules, or explain one with examples");
  rules->usage("Usage: cuvet rules [NAME]");
  rules->footer("Examples:\n  cuvet rules\n  cuvet rules copy-out-of-bounds");
  const CLI::Option* name =
      rules->add_option("NAME", "The rule, as it stands in brackets in a finding");
  rules->callback([name, &status] {
    if (name->empty()) return ListRules();
    status = ExplainRule(name->as<std::string>());
  });
}

}  // namespace cuvet
