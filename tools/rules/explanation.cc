#include "tools/rules/explanation.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace cuvet {
namespace {

struct Listing {
  std::string_view title;
  Colour colour;
  std::string_view code;
};

std::vector<Listing> ListingsOf(const RuleExample& example) {
  std::vector<Listing> listings = {{"Given:", Colour::kBold, example.given},
                                   {"Wrong:", Colour::kRed, example.wrong},
                                   {"Right:", Colour::kGreen, example.right}};
  std::erase_if(listings, [](const Listing& listing) { return listing.code.empty(); });
  return listings;
}

}  // namespace

std::string ExplanationAsText(const RuleDescription& rule, const TextStyle& style) {
  std::string text = RenderMarkdown(rule.details, style);
  for (const Listing& listing : ListingsOf(rule.example)) {
    absl::StrAppend(&text, "\n", style.paint(listing.colour, listing.title), "\n");
    for (const std::string_view line : absl::StrSplit(listing.code, '\n')) {
      absl::StrAppend(&text, line.empty() ? "" : "  ", line, "\n");
    }
  }
  if (!rule.family_notes.empty()) {
    absl::StrAppend(&text, "\n", style.paint(Colour::kBold, rule.family + ":"), "\n",
                    RenderMarkdown(rule.family_notes, style));
  }
  return text;
}

std::string ExplanationAsMarkdown(const RuleDescription& rule) {
  std::string text = WithoutLinks(rule.details) + "\n";
  for (const Listing& listing : ListingsOf(rule.example)) {
    absl::StrAppend(&text, "\n**", listing.title, "**\n\n```", rule.example.language, "\n",
                    listing.code, "\n```\n");
  }
  if (!rule.family_notes.empty()) {
    absl::StrAppend(&text, "\n**", rule.family, ":** ", WithoutLinks(rule.family_notes), "\n");
  }
  return text;
}

}  // namespace cuvet
