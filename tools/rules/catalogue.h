// Text from the manual. generate_catalogue.py writes the definitions at build time.
#ifndef CUVET_TOOLS_RULES_CATALOGUE_H_
#define CUVET_TOOLS_RULES_CATALOGUE_H_

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "tools/rules/layout.h"

namespace cuvet {

struct RuleDescription {
  std::string_view name;
  std::string_view severity;  // Such as "error or warning" and "error, with guard".
  std::string_view summary;   // One short sentence.
  std::string_view family;    // Such as "Launches".
  // The rule's section with its examples, for a terminal and as Markdown.
  std::vector<TextBlock> explanation;
  std::string_view markdown;
};

// In the order of docs/rules.md.
const std::vector<RuleDescription>& RuleCatalogue();

// Null for an unknown name, as in the log of a later release.
inline const RuleDescription* FindRuleDescription(std::string_view name) {
  const auto rule = std::ranges::find(RuleCatalogue(), name, &RuleDescription::name);
  return rule != RuleCatalogue().end() ? &*rule : nullptr;
}

// One of CUDA's errors, from docs/errors.md.
struct ErrorDescription {
  std::string_view message;
  std::string_view meaning;
  std::vector<std::string_view> names;  // The runtime's, the driver's, and the number.
  std::vector<std::string_view> rules;
};

const std::vector<ErrorDescription>& ErrorCatalogue();

// What docs/compute-sanitizer.md says to use in place of each flag that only that tool has.
const std::map<std::string_view, std::string_view>& SanitizerFlagAdvice();

}  // namespace cuvet

#endif  // CUVET_TOOLS_RULES_CATALOGUE_H_
