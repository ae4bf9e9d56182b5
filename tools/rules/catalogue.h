// What docs/rules.md says of each rule. The page is built into the program.
#ifndef CUVET_TOOLS_RULES_CATALOGUE_H_
#define CUVET_TOOLS_RULES_CATALOGUE_H_

#include <span>
#include <string>
#include <string_view>

namespace cuvet {

// Source code. `given` comes before either case, and may be empty.
struct RuleExample {
  std::string language;  // "cuda" or "python".
  std::string given;
  std::string wrong;
  std::string right;
};

// explanation.h puts these parts together, as text or as Markdown.
struct RuleDescription {
  std::string name;
  std::string severity;  // Plain text, such as "error or warning" and "error, with guard".
  std::string summary;   // One short sentence of plain text.
  std::string details;   // Markdown, whose links are relative to docs/.
  RuleExample example;
  std::string family;        // Such as "Launches".
  std::string family_notes;  // Markdown that holds for the whole family; may be empty.
};

// In the order of the page.
std::span<const RuleDescription> RuleCatalogue();

// Null for an unknown name, as in the log of a later release.
const RuleDescription* FindRuleDescription(std::string_view name);

}  // namespace cuvet

#endif  // CUVET_TOOLS_RULES_CATALOGUE_H_
