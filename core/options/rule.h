// The rules' names. Users' options and suppressions hold them, so none may change.
#ifndef CUVET_CORE_OPTIONS_RULE_H_
#define CUVET_CORE_OPTIONS_RULE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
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

// One bit for each rule. std::bitset cannot be built at compile time before C++23.
class RuleSet {
 public:
  constexpr RuleSet() = default;
  constexpr RuleSet(std::initializer_list<Rule> rules) {
    for (const Rule rule : rules) Add(rule);
  }

  constexpr void Add(Rule rule) { words_[WordOf(rule)] |= BitOf(rule); }
  constexpr bool Contains(Rule rule) const { return (words_[WordOf(rule)] & BitOf(rule)) != 0; }
  constexpr bool empty() const { return *this == RuleSet(); }

  friend constexpr RuleSet operator|(RuleSet a, const RuleSet& b) {
    for (size_t i = 0; i < a.words_.size(); ++i) a.words_[i] |= b.words_[i];
    return a;
  }
  friend constexpr bool operator==(const RuleSet&, const RuleSet&) = default;

 private:
  static constexpr size_t WordOf(Rule rule) { return static_cast<size_t>(rule) / 64; }
  static constexpr uint64_t BitOf(Rule rule) {
    return uint64_t{1} << (static_cast<int>(rule) % 64);
  }

  std::array<uint64_t, (kRuleCount + 63) / 64> words_ = {};
};

}  // namespace cuvet

#endif  // CUVET_CORE_OPTIONS_RULE_H_
