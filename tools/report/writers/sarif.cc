#include <algorithm>
#include <array>
#include <filesystem>
#include <ostream>
#include <ranges>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/base/version.h"
#include "core/report/finding_text.h"
#include "core/report/json_writer.h"
#include "tools/report/writers/source_tree.h"
#include "tools/report/writers/writers.h"
#include "tools/rules/catalogue.h"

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

void AddMessage(JsonWriter& json, std::string_view text, std::string_view key = "message") {
  json.AddObject(key, {{"text", Literal(text)}});
}

// An array that holds one object.
void AddSingle(JsonWriter& json, std::string_view key, JsonWriter::Contents members) {
  json.AddArray(key, [&] { json.Object(members); });
}

void AddLocation(JsonWriter& json, const SourceFrame& frame, SourceTree& tree) {
  json.AddObject("physicalLocation", [&] {
    const bool has_source = HasSourceFile(frame);
    if (const auto relative = tree.RelativePath(frame)) {
      json.AddObject("artifactLocation",
                     {{"uri", PercentEncode(*relative)}, {"uriBaseId", kRootId}});
    } else {
      // Code scanning refuses the whole file if one result has no artifact.
      const std::string& path = has_source ? frame.file : frame.library;
      json.AddObject("artifactLocation",
                     {{"uri", path.empty() ? "unknown-location" : FileUri(path)}});
    }
    if (has_source && frame.line > 0) json.AddObject("region", {{"startLine", frame.line}});
    if (!has_source && !frame.library.empty()) {
      json.AddObject("address", {{"relativeAddress", frame.offset}});
    }
  });
  if (frame.function.empty()) return;
  AddSingle(json, "logicalLocations", [&] {
    json.Add({{"fullyQualifiedName", Printable(frame.function)}, {"kind", "function"}});
  });
}

void AddStack(JsonWriter& json, const Section& section, SourceTree& tree) {
  AddMessage(json, section.title);
  json.AddObjects("frames", section.site.stack, [&](const SourceFrame& frame) {
    json.AddObject("location", [&] { AddLocation(json, frame, tree); });
    if (!frame.library.empty()) json.Add("module", Printable(BaseName(frame.library)));
  });
}

// The schema forbids two equal stacks, so sections that share a title are compared as JSON.
void AddStacks(JsonWriter& json, std::vector<Section> sections, SourceTree& tree) {
  absl::flat_hash_map<std::string, int> uses_of_title;
  for (const Section& section : sections) ++uses_of_title[Literal(section.title)];
  std::set<std::string> seen;
  std::erase_if(sections, [&](const Section& section) {
    if (section.site.stack.empty()) return true;
    if (uses_of_title[Literal(section.title)] == 1) return false;
    JsonWriter scratch(JsonWriter::Style::kOneLine);
    scratch.Object([&] { AddStack(scratch, section, tree); });
    return !seen.insert(scratch.TakeText()).second;
  });
  if (sections.empty()) return;
  json.AddObjects("stacks", sections,
                  [&](const Section& section) { AddStack(json, section, tree); });
}

// Code scanning ignores stacks, but shows a code flow.
void AddCodeFlow(JsonWriter& json, std::span<const SourceFrame> stack, SourceTree& tree) {
  std::vector<const SourceFrame*> steps;
  for (const SourceFrame& frame : stack | std::views::reverse) {
    if (frame.framework.empty() && tree.RelativePath(frame)) steps.push_back(&frame);
  }
  if (steps.size() < 2) return;
  const auto add_step = [&](const SourceFrame* frame) {
    json.AddObject("location", [&] {
      AddLocation(json, *frame, tree);
      AddMessage(json, PlaceOf(*frame));
    });
  };
  AddSingle(json, "codeFlows", [&] {
    AddSingle(json, "threadFlows", [&] { json.AddObjects("locations", steps, add_step); });
  });
}

// Fills `related` with the sections that have a location. The message links to each by its number,
// since viewers show no related location without a link.
std::string ResultMessage(const FindingGroup& group, SourceTree& tree,
                          std::vector<Section>& related) {
  const LoggedFinding& finding = group.first;
  std::string text = Literal(finding.headline.empty() ? finding.rule : finding.Message());
  const auto add_line = [&](std::string_view line) {
    if (!line.empty()) absl::StrAppend(&text, "\n", line);
  };
  if (!finding.hint.empty()) add_line(Literal("hint: " + finding.hint));
  add_line(DescribeOutcome(finding));
  for (Section& section : SectionsOf(finding)) {
    std::string line = Literal(section.title);
    if (tree.OwnFrame(section.site.stack) != nullptr) {
      related.push_back(std::move(section));
      absl::StrAppend(&line, " ([here](", related.size(), "))");
    }
    add_line(line);
  }
  add_line(Literal("seen " + group.occurrences));
  return text;
}

void AddResult(JsonWriter& json, const FindingGroup& group, SourceTree& tree) {
  const LoggedFinding& finding = group.first;
  std::vector<Section> related;
  json.Add("level", NameOf(finding.severity));
  json.AddObject("message", {{"text", ResultMessage(group, tree, related)}});
  json.Add("occurrenceCount", std::max<uint64_t>(group.count, 1));
  const SourceFrame* frame = tree.OwnFrame(finding.site.stack);
  AddSingle(json, "locations",
            [&] { AddLocation(json, frame != nullptr ? *frame : SourceFrame(), tree); });
  json.AddObject("partialFingerprints", {{"cuvetFinding/v1", group.fingerprint}});
  std::vector<Section> stacks = {{absl::StrCat("the call ", finding.site.api), finding.site}};
  stacks.insert(stacks.end(), related.begin(), related.end());
  AddStacks(json, std::move(stacks), tree);
  AddCodeFlow(json, finding.site.stack, tree);
  if (int id = 0; !related.empty()) {
    json.AddObjects("relatedLocations", related, [&](const Section& section) {
      AddLocation(json, *tree.OwnFrame(section.site.stack), tree);
      json.Add("id", ++id);
      AddMessage(json, section.title);
    });
  }
  json.AddObject("properties", [&] {
    json.Add("fails", group.fails);
    json.AddValues("ranks", group.ranks);
    json.AddUnlessEmpty("time", Printable(finding.time));
    json.AddUnlessEmpty("kernel", Printable(finding.kernel));
  });
}

// Viewers call a run without results clean, whatever its notifications say.
void AddProblemResult(JsonWriter& json, std::string_view problem, SourceTree& tree) {
  json.Add("level", "error");
  AddMessage(json, problem);
  AddSingle(json, "locations", [&] { AddLocation(json, {}, tree); });
  json.AddObject("properties", {{"fails", true}});
}

void AddRule(JsonWriter& json, std::string_view rule, Severity severity) {
  const RuleDescription* known = FindRuleDescription(rule);
  const std::string_view summary =
      known != nullptr       ? known->summary
      : rule == kProblemRule ? "A log is damaged or missing, so findings may have been lost."
                             : "A rule of another release of cuvet.";
  json.Add("id", Printable(rule));
  AddMessage(json, summary, "shortDescription");
  AddMessage(json, summary, "fullDescription");
  if (known != nullptr) {
    json.AddObject("help",
                   {{"text", LayOut(known->explanation, {})}, {"markdown", known->markdown}});
  } else {
    AddMessage(json, summary, "help");
  }
  json.AddObject("defaultConfiguration", {{"level", NameOf(severity)}});
  json.AddObject("properties", [&] { json.AddValues("tags", std::array{"correctness", "cuda"}); });
}

// Returns the index of each rule in the list that it writes.
absl::flat_hash_map<std::string, size_t> AddTool(JsonWriter& json, const MergedLogs& logs) {
  absl::flat_hash_map<std::string, size_t> indices;
  const auto add_rule = [&](std::string_view rule, Severity severity) {
    const size_t index = indices.size();
    if (!indices.try_emplace(Printable(rule), index).second) return;
    json.Object([&] { AddRule(json, rule, severity); });
  };
  const auto add_driver = [&] {
    json.Add({{"name", "cuvet"}, {"version", kVersion}, {"semanticVersion", kVersion}});
    json.AddArray("rules", [&] {
      for (const FindingGroup& group : logs.groups)
        add_rule(group.first.rule, group.first.severity);
      if (!logs.problems.empty()) add_rule(kProblemRule, Severity::kError);
    });
  };
  json.AddObject("tool", [&] { json.AddObject("driver", add_driver); });
  return indices;
}

void AddInvocation(JsonWriter& json, const MergedLogs& logs) {
  const auto notify = [&](std::string_view level, std::string_view text) {
    json.Object([&] {
      json.Add("level", level);
      AddMessage(json, text);
    });
  };
  json.Add("executionSuccessful", logs.problems.empty());
  json.AddArray("toolExecutionNotifications", [&] {
    for (const std::string& problem : logs.problems) notify("error", problem);
    for (const std::string& remark : logs.remarks) notify("note", remark);
  });
}

void AddRun(JsonWriter& json, const MergedLogs& logs, SourceTree& tree, std::ostream& out) {
  const auto rule_indices = AddTool(json, logs);
  AddSingle(json, "invocations", [&] { AddInvocation(json, logs); });
  json.AddObject("originalUriBaseIds",
                 [&] { json.AddObject(kRootId, {{"uri", FileUri(tree.root() / "")}}); });
  const auto add_result = [&](const std::string& rule, JsonWriter::Contents other_members) {
    json.Object([&] {
      json.Add({{"ruleId", rule}, {"ruleIndex", rule_indices.at(rule)}});
      other_members();
    });
    out << json.TakeText();
  };
  json.AddArray("results", [&] {
    for (const FindingGroup& group : logs.groups) {
      add_result(Printable(group.first.rule), [&] { AddResult(json, group, tree); });
    }
    for (const std::string& problem : logs.problems) {
      add_result(kProblemRule, [&] { AddProblemResult(json, problem, tree); });
    }
  });
}

}  // namespace

void WriteSarif(const MergedLogs& logs, const WriterOptions& options, std::ostream& out) {
  SourceTree tree(options.source_root);
  JsonWriter json(JsonWriter::Style::kIndentedAscii);
  json.Object([&] {
    json.Add({{"$schema", kSarifSchema}, {"version", "2.1.0"}});
    AddSingle(json, "runs", [&] { AddRun(json, logs, tree, out); });
  });
  out << json.TakeText() << '\n';
}

}  // namespace cuvet
