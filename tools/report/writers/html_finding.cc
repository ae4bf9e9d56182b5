#include "tools/report/writers/html_finding.h"

#include "core/base/text.h"
#include "tools/report/writers/drawing.h"
#include "tools/report/writers/excerpt.h"
#include "tools/report/writers/markup.h"
#include "tools/report/writers/text.h"
#include "tools/report/writers/wording.h"

namespace cuvet {
namespace {

constexpr size_t kUnfoldedFindings = 10;
// The rest are plain text, which keeps a page of many thousands quick to open.
constexpr size_t kIllustratedFindings = 500;
constexpr size_t kLongestUnfoldedStack = 6;

void AppendExcerpt(std::string& out, const SourceFrame& frame, SourceTree& tree) {
  if (frame.file.empty()) {
    out += "<p class=\"faint\">No source: the program has no debug information here.</p>\n";
    return;
  }
  const std::string path = tree.RelativePath(frame).value_or(frame.file);
  const absl::StatusOr<Excerpt> excerpt = ReadExcerpt(tree, frame);
  if (!excerpt.ok()) {
    AppendMarkup(out, "<p class=\"faint\">No source: <bdi>$0</bdi> $1.</p>\n", path,
                 excerpt.status().message());
    return;
  }
  AppendMarkup(out, R"(<div class="source"><p class="faint">$0</p><pre><code>)", path);
  int number = excerpt->first_line;
  for (const std::string& line : excerpt->lines) {
    AppendMarkup(out, "<$0 data-line=\"$1\">$2\n</$0>", number == frame.line ? "mark" : "span",
                 number, line);
    ++number;
  }
  out += "</code></pre></div>\n";
}

void AppendSite(std::string& out, const CallSite& site, SourceTree& tree) {
  const SourceFrame* own = tree.OwnFrame(site.stack);
  if (own == nullptr) return;
  AppendExcerpt(out, *own, tree);
  const bool is_folded = site.stack.size() > kLongestUnfoldedStack;
  if (is_folded) {
    AppendMarkup(out, R"(<details><summary class="faint">$0, through $1</summary>)",
                 Counted(site.stack.size(), "frame"), PlaceOf(*own));
  }
  out += "<ol class=\"stack\">";
  for (const SourceFrame& frame : site.stack) {
    const char* style = &frame == own ? "own" : frame.framework.empty() ? "" : "framework";
    AppendMarkup(out, R"(<li class="$0"><bdi>$1</bdi> <span title="$2">$3</span></li>)", style,
                 frame.function.empty() ? "??" : frame.function,
                 frame.file.empty() ? frame.library : frame.file, LocationOf(frame));
  }
  out += is_folded ? "</ol></details>\n" : "</ol>\n";
}

void AppendIllustrated(std::string& out, const LoggedFinding& finding, SourceTree& tree) {
  const auto paragraph = [&](std::string_view markup, std::string_view text) {
    if (!text.empty()) AppendMarkup(out, markup, text);
  };
  paragraph("<p>$0</p>\n", SplitMessage(finding.message).detail);
  paragraph("<p><b>hint:</b> $0</p>\n", finding.hint);
  paragraph("<p><b>kernel:</b> <code>$0</code></p>\n", finding.kernel);
  paragraph("<p>$0</p>\n", DescribeFate(finding));
  paragraph("<p class=\"faint\">first seen at $0</p>\n", finding.time);
  AppendSite(out, finding.site, tree);
  for (const Section& section : SectionsOf(finding)) {
    AppendMarkup(out, "<h3>$0</h3>\n", section.title);
    for (const std::string& line : section.details) paragraph("<p><code>$0</code></p>\n", line);
    if (section.memory != nullptr) out += DrawMemory(*section.memory);
    AppendSite(out, section.site, tree);
  }
}

}  // namespace

std::string GroupAsHtml(const FindingGroup& group, size_t number, SourceTree& tree) {
  const LoggedFinding& finding = group.first;
  std::string out;
  AppendMarkup(
      out,
      R"(<details class="card $0" id="finding-$1"$2><summary><span class="tone">$0</span> )"
      R"(<b>$3</b> <span class="faint">$4 · <bdi>$5</bdi> · $6</span></summary>)",
      NameOf(finding.severity), number, number <= kUnfoldedFindings ? " open" : "",
      SplitMessage(finding.message).headline, finding.rule, finding.site.Place(),
      DescribeOccurrences(group));
  if (number <= kIllustratedFindings) {
    AppendIllustrated(out, finding, tree);
  } else {
    absl::StrAppend(&out, "<pre>", EscapeMarkupLines(GroupAsText(group)), "</pre>");
  }
  return out + "</details>\n";
}

}  // namespace cuvet
