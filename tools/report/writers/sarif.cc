#include <algorithm>
#include <filesystem>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "nlohmann/json.hpp"
#include "tools/report/writers/json_document.h"
#include "tools/report/writers/source_tree.h"
#include "tools/report/writers/wording.h"
#include "tools/report/writers/writers.h"
#include "tools/rules/explanation.h"

namespace cuvet {
namespace {

constexpr char kSarifSchema[] =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr char kRootId[] = "%SRCROOT%";

std::string PercentEncode(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const bool is_plain = absl::ascii_isalnum(c) || absl::StrContains("/-._~", c);
    uri += is_plain ? std::string(1, c) : absl::StrFormat("%%%02X", static_cast<unsigned char>(c));
  }
  return uri;
}

std::string FileUri(const std::filesystem::path& path) {
  return (path.is_absolute() ? "file://" : "") + PercentEncode(path.lexically_normal().native());
}

// In a message, braces mark a placeholder and "[text](target)" a link.
std::string Literal(std::string_view text) {
  std::string literal = absl::StrReplaceAll(Printable(text), {{"{", "{{"}, {"}", "}}"}});
  if (absl::StrContains(literal, "](")) {
    absl::StrReplaceAll({{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}}, &literal);
  }
  return literal;
}

ReportJson SarifMessage(std::string_view text) { return {{"text", Literal(text)}}; }

ReportJson ArtifactOf(const SourceFrame& frame, SourceTree& tree) {
  if (const auto path = tree.RelativePath(frame)) {
    return {{"uri", PercentEncode(*path)}, {"uriBaseId", kRootId}};
  }
  // Code scanning refuses the whole file if one result has no artifact.
  const std::string& path = HasSourceFile(frame) ? frame.file : frame.library;
  return {{"uri", path.empty() ? "unknown-location" : FileUri(path)}};
}

ReportJson SarifLocation(const SourceFrame& frame, SourceTree& tree) {
  ReportJson physical = {{"artifactLocation", ArtifactOf(frame, tree)}};
  if (HasSourceFile(frame)) {
    if (frame.line > 0) physical["region"]["startLine"] = frame.line;
  } else if (!frame.library.empty()) {
    physical["address"]["relativeAddress"] = frame.offset;
  }
  ReportJson location = {{"physicalLocation", std::move(physical)}};
  if (!frame.function.empty()) {
    location["logicalLocations"].push_back(
        {{"fullyQualifiedName", Printable(frame.function)}, {"kind", "function"}});
  }
  return location;
}

void AddStack(ReportJson& result, std::string_view title, std::span<const SourceFrame> stack,
              SourceTree& tree) {
  if (stack.empty()) return;
  ReportJson entry = {{"message", SarifMessage(title)}};
  for (const SourceFrame& frame : stack) {
    ReportJson& added = entry["frames"].emplace_back();
    added["location"] = SarifLocation(frame, tree);
    if (!frame.library.empty()) added["module"] = Printable(BaseName(frame.library));
  }
  // The schema forbids two that are equal.
  ReportJson& stacks = result["stacks"];
  if (std::find(stacks.begin(), stacks.end(), entry) == stacks.end()) {
    stacks.push_back(std::move(entry));
  }
}

// Code scanning ignores stacks, but shows a code flow.
void AddCodeFlow(ReportJson& result, std::span<const SourceFrame> stack, SourceTree& tree) {
  ReportJson steps;
  for (const SourceFrame& frame : stack | std::views::reverse) {
    if (!frame.framework.empty() || !tree.RelativePath(frame)) continue;
    ReportJson& location = steps.emplace_back()["location"] = SarifLocation(frame, tree);
    location["message"] = SarifMessage(PlaceOf(frame));
  }
  if (steps.size() > 1) result["codeFlows"][0]["threadFlows"][0]["locations"] = std::move(steps);
}

// Returns a line for the message, since viewers show only the related locations that it links.
std::string AddRelated(ReportJson& result, std::string_view title,
                       std::span<const SourceFrame> stack, SourceTree& tree) {
  const SourceFrame* frame = tree.OwnFrame(stack);
  if (frame == nullptr) return Literal(title);
  AddStack(result, title, stack, tree);
  ReportJson& related = result["relatedLocations"];
  ReportJson& location = related.emplace_back(SarifLocation(*frame, tree));
  location["id"] = related.size();
  location["message"] = SarifMessage(title);
  return absl::StrCat(Literal(title), " ([here](", related.size(), "))");
}

ReportJson SarifResult(const FindingGroup& group, size_t rule_index, SourceTree& tree) {
  const LoggedFinding& finding = group.first;
  const SourceFrame* frame = tree.OwnFrame(finding.site.stack);
  ReportJson result = {{"ruleId", Printable(finding.rule)},
                       {"ruleIndex", rule_index},
                       {"level", NameOf(finding.severity)},
                       {"message", nullptr},
                       {"occurrenceCount", std::max<uint64_t>(group.count, 1)}};
  result["locations"].push_back(SarifLocation(frame != nullptr ? *frame : SourceFrame(), tree));
  result["partialFingerprints"]["cuvetFinding/v1"] = group.fingerprint;
  AddStack(result, absl::StrCat("the call ", finding.site.api), finding.site.stack, tree);
  AddCodeFlow(result, finding.site.stack, tree);

  std::string text = Literal(finding.message.empty() ? finding.rule : finding.message);
  const auto add_line = [&](std::string_view line) {
    if (!line.empty()) absl::StrAppend(&text, "\n", line);
  };
  if (!finding.hint.empty()) add_line(Literal("hint: " + finding.hint));
  add_line(DescribeFate(finding));
  for (const Episode& episode : EpisodesOf(finding)) {
    add_line(AddRelated(result, episode.title, episode.site.stack, tree));
  }
  add_line(Literal("seen " + DescribeOccurrences(group)));
  result["message"]["text"] = std::move(text);
  result["properties"] = {{"fails", group.fails}, {"ranks", group.ranks}};
  if (!finding.time.empty()) result["properties"]["time"] = Printable(finding.time);
  if (!finding.kernel.empty()) result["properties"]["kernel"] = Printable(finding.kernel);
  return result;
}

// Viewers call a run without results clean, whatever its notifications say.
ReportJson ProblemResult(std::string_view problem, size_t rule_index, SourceTree& tree) {
  ReportJson result = {{"ruleId", kProblemRule},
                       {"ruleIndex", rule_index},
                       {"level", "error"},
                       {"message", SarifMessage(problem)}};
  result["locations"].push_back(SarifLocation({}, tree));
  result["properties"]["fails"] = true;
  return result;
}

ReportJson SarifRule(std::string_view rule, Severity severity) {
  const ReportJson summary = SarifMessage(DescribeRule(rule));
  ReportJson help = summary;
  if (const RuleDescription* description = FindRuleDescription(rule)) {
    help = {{"text", ExplanationAsText(*description)},
            {"markdown", ExplanationAsMarkdown(*description)}};
  }
  return {{"id", Printable(rule)},
          {"shortDescription", summary},
          {"fullDescription", summary},
          {"help", std::move(help)},
          {"defaultConfiguration", {{"level", NameOf(severity)}}},
          {"properties", {{"tags", ReportJson::array({"correctness", "cuda"})}}}};
}

ReportJson SarifInvocation(const MergedLogs& logs) {
  ReportJson notifications = ReportJson::array();
  for (const std::string& problem : logs.problems) {
    notifications.push_back({{"level", "error"}, {"message", SarifMessage(problem)}});
  }
  for (const std::string& remark : logs.remarks) {
    notifications.push_back({{"level", "note"}, {"message", SarifMessage(remark)}});
  }
  return {{"executionSuccessful", logs.problems.empty()},
          {"toolExecutionNotifications", std::move(notifications)}};
}

}  // namespace

void WriteSarif(const MergedLogs& logs, const WriterOptions& options, std::ostream& out) {
  SourceTree tree(options.source_root);
  ReportJson rules = ReportJson::array();
  absl::flat_hash_map<std::string, size_t> rule_indices;
  const auto add_rule = [&](std::string_view rule, Severity severity) {
    if (rule_indices.try_emplace(Printable(rule), rules.size()).second) {
      rules.push_back(SarifRule(rule, severity));
    }
  };
  for (const FindingGroup& group : logs.groups) add_rule(group.first.rule, group.first.severity);
  if (!logs.problems.empty()) add_rule(kProblemRule, Severity::kError);
  ReportJson run;
  run["tool"]["driver"] = {{"name", "cuvet"},
                           {"version", kVersion},
                           {"semanticVersion", kVersion},
                           {"rules", std::move(rules)}};
  run["invocations"].push_back(SarifInvocation(logs));
  run["originalUriBaseIds"][kRootId]["uri"] = FileUri(tree.root() / "");
  run["results"] = ReportJson::array();
  ReportJson document = {{"$schema", kSarifSchema}, {"version", "2.1.0"}};
  document["runs"].push_back(std::move(run));
  const size_t groups = logs.groups.size();
  const auto result = [&](size_t i) {
    if (i >= groups) {
      return ProblemResult(logs.problems[i - groups], rule_indices[kProblemRule], tree);
    }
    const FindingGroup& group = logs.groups[i];
    return SarifResult(group, rule_indices[Printable(group.first.rule)], tree);
  };
  WriteJsonDocument(document, groups + logs.problems.size(), result, out);
}

}  // namespace cuvet
