// The rules' names. Users' options and suppressions hold them, so none may change.
#ifndef CUVET_CORE_OPTIONS_RULE_H_
#define CUVET_CORE_OPTIONS_RULE_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

namespace cuvet {

// The build makes rule_list.inc from the headings of docs/rules.md: "### double-free" gives
// Rule::kDoubleFree.
enum class Rule : uint8_t {
#define CUVET_RULE(enumerator, name) enumerator,
#include "core/options/rule_list.inc"
#undef CUVET_RULE
};

inline constexpr std::string_view kRuleNames[] = {
#define CUVET_RULE(enumerator, name) name,
#include "core/options/rule_list.inc"
#undef CUVET_RULE
};
inline constexpr size_t kRuleCount = std::size(kRuleNames);

constexpr std::string_view NameOf(Rule rule) { return kRuleNames[static_cast<size_t>(rule)]; }

// For a set of rules in one word.
constexpr uint64_t BitOf(Rule rule) { return uint64_t{1} << static_cast<int>(rule); }
static_assert(kRuleCount <= 64);

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_RULE_H_
