#include <algorithm>
#include <ostream>

#include "tools/report/writers/markup.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

// CI systems track a test case by its name and drop duplicates, so the name holds the fingerprint.
std::string FindingCase(const FindingGroup& group) {
  const LoggedFinding& finding = group.first;
  const std::string text = EscapeMarkupLines(GroupAsText(group, {.is_verbose = true}));
  std::string out;
  AppendMarkup(out, R"(    <testcase classname="cuvet.$0" name="$1 at $2 [$3]" time="0">)",
               finding.rule, finding.site.api, finding.site.Place(), group.fingerprint);
  if (group.fails) {
    AppendMarkup(out, "\n      <failure type=\"$0\" message=\"$1\">", finding.rule,
                 finding.Message());
    absl::StrAppend(&out, text, "</failure>");
  } else {
    absl::StrAppend(&out, "\n      <system-out>", text, "</system-out>");
  }
  return out + "\n    </testcase>\n";
}

// Without problems, writes one passing case: CI systems treat a file with no cases as an error.
std::string LogCases(const std::vector<std::string>& problems) {
  if (problems.empty()) {
    return "    <testcase classname=\"cuvet.logs\" name=\"the logs are whole\" time=\"0\"/>\n";
  }
  std::string out;
  for (size_t i = 0; i < problems.size(); ++i) {
    AppendMarkup(out, R"(    <testcase classname="cuvet.logs" name="problem $0" time="0">
      <error type="$2" message="$1">$1</error>
    </testcase>
)",
                 i + 1, problems[i], kProblemRule);
  }
  return out;
}

}  // namespace

void WriteJunit(const MergedLogs& logs, const WriterOptions& /*options*/, std::ostream& out) {
  std::string head = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  AppendMarkup(head, R"(<testsuites name="cuvet" tests="$0" failures="$1" errors="$2" time="0">
  <testsuite name="cuvet" tests="$0" failures="$1" errors="$2" skipped="0" time="0">
)",
               logs.groups.size() + std::max<size_t>(logs.problems.size(), 1),
               std::ranges::count_if(logs.groups, &FindingGroup::fails), logs.problems.size());
  out << head;
  for (const FindingGroup& group : logs.groups) out << FindingCase(group);
  out << LogCases(logs.problems) << "    <system-out>";
  for (const std::string& remark : logs.remarks) out << EscapeMarkup(remark) << '\n';
  out << PassedOrFailed(logs) << ": " << DescribeTotals(logs) << "</system-out>\n"
      << "  </testsuite>\n</testsuites>\n";
}

}  // namespace cuvet
