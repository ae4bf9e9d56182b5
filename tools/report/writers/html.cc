#include <ostream>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "tools/report/writers/html_finding.h"
#include "tools/report/writers/markup.h"
#include "tools/report/writers/page_style.h"
#include "tools/report/writers/totals.h"
#include "tools/report/writers/wording.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr size_t kLongestUnfoldedList = 10;

std::string PageHead(const ReportTotals& totals) {
  std::string out;
  AppendMarkup(out, R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cuvet report: $0</title>
)",
               totals.Word());
  absl::StrAppend(&out, "<style>", kPageStyle, "</style>\n</head>\n");
  // The hatching tells a wrong access from a right one without colour.
  AppendMarkup(out, R"html(<body>
<svg class="definitions" width="0" height="0" aria-hidden="true"><pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="7" height="7"/><line y2="7"/></pattern></svg>
<header class="$0"><h1>cuvet report: <span class="tone">$0</span></h1><p>$1</p></header>
)html",
               totals.Word(), totals.Counts());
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

std::string RuleTable(const std::vector<FindingGroup>& groups) {
  struct Row {
    size_t first = 0;
    uint64_t findings = 0;
    uint64_t records = 0;
  };
  std::vector<Row> rows;
  absl::flat_hash_map<std::pair<std::string_view, Severity>, size_t> indices;
  for (size_t i = 0; i < groups.size(); ++i) {
    const LoggedFinding& finding = groups[i].first;
    const auto [entry, is_new] = indices.try_emplace({finding.rule, finding.severity}, rows.size());
    if (is_new) rows.push_back({.first = i});
    ++rows[entry->second].findings;
    rows[entry->second].records += groups[i].count;
  }
  std::string out = R"(<h2>Overview</h2><div class="scroll"><table>
<tr><th>Severity</th><th>Rule</th><th>Findings</th><th class="wide">Times seen</th><th class="wide">Meaning</th></tr>
)";
  for (const Row& row : rows) {
    const LoggedFinding& finding = groups[row.first].first;
    AppendMarkup(out,
                 R"(<tr class="$0"><td class="tone">$0</td><td><a href="#finding-$1">$2</a></td>)"
                 R"(<td>$3</td><td class="wide">$4</td><td class="wide faint">$5</td></tr>)"
                 "\n",
                 NameOf(finding.severity), row.first + 1, finding.rule, Grouped(row.findings),
                 Grouped(row.records), DescribeRule(finding.rule));
  }
  return out + "</table></div>\n";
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
  out << PageHead(ReportTotals::Of(logs)) << "<main>\n"
      << SentenceList("Problems with the logs", "error", logs.problems)
      << SentenceList("Remarks", "", logs.remarks) << ProcessTable(logs.processes);
  if (!logs.groups.empty()) out << RuleTable(logs.groups) << "<h2>Findings</h2>\n";
  SourceTree tree(options.source_root);
  size_t number = 0;
  for (const FindingGroup& group : logs.groups) out << GroupAsHtml(group, ++number, tree);
  out << "</main>\n<footer>cuvet " << kVersion << "</footer>\n</body>\n</html>\n";
}

}  // namespace cuvet
