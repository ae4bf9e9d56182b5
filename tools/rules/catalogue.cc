#include "tools/rules/catalogue.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/rules/embedded_page.h"
#include "tools/rules/markdown.h"

CUVET_EMBED_PAGE(cuvet_rules_page, "docs/rules.md");

namespace cuvet {
namespace {

using Halves = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kFootnoteMark = "†";

Halves CutAt(std::string_view text, std::string_view separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

std::string Trimmed(std::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

// `block` is what follows an opening fence.
RuleExample ParseExample(std::string_view block) {
  const std::string_view language = CutAt(block, "\n").first;
  const std::string_view code = CutAt(block.substr(language.size()), "\n```").first;
  const std::string_view comment = language == "python" ? "\n#" : "\n//";
  const auto [given, cases] = CutAt(code, absl::StrCat(comment, " Wrong\n"));
  const auto [wrong, right] = CutAt(cases, absl::StrCat(comment, " Right\n"));
  return {std::string(language), Trimmed(given), Trimmed(wrong), Trimmed(right)};
}

// `section` is what follows "### ", and `preface` what precedes the first family.
RuleDescription ParseRule(std::string_view section, std::string_view preface) {
  const auto [name, body] = CutAt(section, "\n");
  const auto [details, example] = CutAt(body, "\n```");
  RuleDescription rule = {
      .name = std::string(name), .details = Trimmed(details), .example = ParseExample(example)};
  for (const std::string_view line : absl::StrSplit(preface, '\n')) {
    const std::vector<std::string_view> cells = TableCells(line);
    if (cells.size() == 3 && cells[0].starts_with(absl::StrCat("[", name, "]"))) {
      rule.severity = PlainText(cells[1]);
      rule.summary = PlainText(cells[2]);
    } else if (absl::StrContains(line, kFootnoteMark) &&
               absl::StrContains(details, kFootnoteMark)) {
      absl::StrAppend(&rule.details, "\n\n", line);
    }
  }
  return rule;
}

std::vector<RuleDescription> ParsePage(std::string_view page) {
  std::vector<RuleDescription> rules;
  const auto [preface, families] = CutAt(page, "\n## ");
  for (const std::string_view family : absl::StrSplit(families, "\n## ")) {
    const auto [head, sections] = CutAt(family, "\n### ");
    const auto [title, notes] = CutAt(head, "\n");
    for (const std::string_view section : absl::StrSplit(sections, "\n### ")) {
      RuleDescription& rule = rules.emplace_back(ParseRule(section, preface));
      rule.family = title;
      rule.family_notes = Trimmed(notes);
    }
  }
  return rules;
}

}  // namespace

std::span<const RuleDescription> RuleCatalogue() {
  static const std::vector<RuleDescription> rules = ParsePage(cuvet_rules_page);
  return rules;
}

const RuleDescription* FindRuleDescription(std::string_view name) {
  const std::span<const RuleDescription> rules = RuleCatalogue();
  const auto rule = std::ranges::find(rules, name, &RuleDescription::name);
  return rule != rules.end() ? &*rule : nullptr;
}

}  // namespace cuvet
