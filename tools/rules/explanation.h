// All that there is to say of one rule, with its examples, for a reader who has no manual at hand.
#ifndef CUVET_TOOLS_RULES_EXPLANATION_H_
#define CUVET_TOOLS_RULES_EXPLANATION_H_

#include <string>

#include "tools/rules/catalogue.h"
#include "tools/rules/markdown.h"

namespace cuvet {

// Neither repeats the rule's name or summary.
std::string ExplanationAsText(const RuleDescription& rule, const TextStyle& style = {});
std::string ExplanationAsMarkdown(const RuleDescription& rule);

}  // namespace cuvet

#endif  // CUVET_TOOLS_RULES_EXPLANATION_H_
