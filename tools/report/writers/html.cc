#include <ostream>

#include "core/base/text.h"
#include "core/base/version.h"
#include "core/report/finding_text.h"
#include "tools/report/writers/drawing.h"
#include "tools/report/writers/markup.h"
#include "tools/report/writers/page_style.h"
#include "tools/report/writers/source_tree.h"
#include "tools/report/writers/writers.h"
#include "tools/rules/catalogue.h"

namespace cuvet {
namespace {

constexpr size_t kLongestUnfoldedList = 10;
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
  const absl::StatusOr<Excerpt> excerpt = tree.ReadExcerpt(frame);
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
  paragraph("<p>$0</p>\n", finding.detail);
  paragraph("<p><b>hint:</b> $0</p>\n", finding.hint);
  paragraph("<p><b>kernel:</b> <code>$0</code></p>\n", finding.kernel);
  paragraph("<p>$0</p>\n", DescribeOutcome(finding));
  paragraph("<p class=\"faint\">first seen at $0</p>\n", finding.time);
  AppendSite(out, finding.site, tree);
  out += DrawUsage(finding.usage);
  for (const Section& section : SectionsOf(finding)) {
    AppendMarkup(out, "<h3>$0</h3>\n", section.title);
    for (const std::string& line : section.details) paragraph("<p><code>$0</code></p>\n", line);
    if (section.memory != nullptr) out += DrawMemory(*section.memory);
    AppendSite(out, section.site, tree);
  }
}

// A card that unfolds. `number` is its place in the report, from 1, and "#finding-NUMBER" links it.
std::string GroupAsHtml(const FindingGroup& group, size_t number, SourceTree& tree) {
  const LoggedFinding& finding = group.first;
  std::string out;
  AppendMarkup(
      out,
      R"(<details class="card $0" id="finding-$1"$2><summary><span class="tone">$0</span> )"
      R"(<b>$3</b> <span class="faint">$4 · <bdi>$5</bdi> · $6</span></summary>)",
      NameOf(finding.severity), number, number <= kUnfoldedFindings ? " open" : "",
      finding.headline, finding.rule, finding.site.Place(), group.occurrences);
  if (number <= kIllustratedFindings) {
    AppendIllustrated(out, finding, tree);
  } else {
    absl::StrAppend(&out, "<pre>", EscapeMarkupLines(GroupAsText(group, {})), "</pre>");
  }
  return out + "</details>\n";
}

std::string PageHead(const MergedLogs& logs) {
  std::string out;
  AppendMarkup(out, R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cuvet report: $0</title>
)",
               PassedOrFailed(logs));
  absl::StrAppend(&out, "<style>", kPageStyle, "</style>\n</head>\n");
  // The hatching tells a wrong access from a right one without colour.
  AppendMarkup(out, R"html(<body>
<svg class="definitions" width="0" height="0" aria-hidden="true"><pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="7" height="7"/><line y2="7"/></pattern></svg>
<header class="$0"><h1>cuvet report: <span class="tone">$0</span></h1><p>$1</p></header>
)html",
               PassedOrFailed(logs), DescribeTotals(logs));
  return out;
}

std::string SentenceList(std::string_view title, std::string_view style,
                         const std::vector<std::string>& sentences) {
  if (sentences.empty()) return "";
  std::string out;
  AppendMarkup(out, R"(<details class="card $0"$1><summary><b>$2</b> ($3)</summary><ul>)", style,
               sentences.size() <= kLongestUnfoldedList ? " open" : "", title,
               Grouped(sentences.size()));
  for (const std::string& sentence : sentences) AppendMarkup(out, "<li>$0</li>\n", sentence);
  return out + "</ul></details>\n";
}

// A row for each place, in the order of the findings.
std::string Overview(std::span<const FindingGroup> groups) {
  std::string out = R"(<h2>Overview</h2><div class="scroll"><table>
<tr><th>Severity</th><th>Place</th><th>Rule</th><th class="wide">Seen</th><th class="wide">Meaning</th></tr>
)";
  size_t number = 0;
  for (const FindingGroup& group : groups.first(std::min(groups.size(), kIllustratedFindings))) {
    const LoggedFinding& finding = group.first;
    const RuleDescription* rule = FindRuleDescription(finding.rule);
    AppendMarkup(
        out,
        R"(<tr class="$0"><td class="tone">$0</td><td class="place"><a href="#finding-$1"><bdi>$2</bdi></a></td>)"
        R"(<td>$3</td><td class="wide">$4</td><td class="wide faint">$5</td></tr>)"
        "\n",
        NameOf(finding.severity), ++number, finding.site.Place(), finding.rule, group.occurrences,
        rule != nullptr ? rule->summary : "");
  }
  out += "</table></div>\n";
  if (number < groups.size()) {
    AppendMarkup(out, "<p class=\"faint\">and $0 below</p>\n",
                 Counted(groups.size() - number, "more place"));
  }
  return out;
}

std::string ProcessTable(const std::vector<LoggedProcess>& processes) {
  if (processes.empty()) return "";
  std::string out;
  AppendMarkup(out, R"(<details class="card"><summary><b>Processes</b> ($0)</summary>
<div class="scroll"><table>
<tr><th>Rank</th><th>Host</th><th>Process</th><th>CUDA calls</th><th>Log</th></tr>
)",
               Grouped(processes.size()));
  for (const LoggedProcess& process : processes) {
    AppendMarkup(out, "<tr><td>$0</td><td>$1</td><td>$2</td><td>$3</td><td>$4</td></tr>\n",
                 process.rank ? absl::StrCat(*process.rank) : "", process.host, process.pid,
                 process.has_summary ? Grouped(process.calls) : "no summary", process.log);
  }
  return out + "</table></div></details>\n";
}

}  // namespace

void WriteHtml(const MergedLogs& logs, const WriterOptions& options, std::ostream& out) {
  out << PageHead(logs) << "<main>\n"
      << SentenceList("Problems with the logs", "error", logs.problems)
      << SentenceList("Remarks", "", logs.remarks) << ProcessTable(logs.processes);
  if (!logs.groups.empty()) out << Overview(logs.groups) << "<h2>Findings</h2>\n";
  SourceTree tree(options.source_root);
  size_t number = 0;
  for (const FindingGroup& group : logs.groups) out << GroupAsHtml(group, ++number, tree);
  out << "</main>\n<footer>cuvet " << kVersion << "</footer>\n</body>\n</html>\n";
}

}  // namespace cuvet
