#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "tools/cli/commands/commands.h"
#include "tools/report/baseline.h"
#include "tools/report/log_files.h"
#include "tools/report/merger.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr char kReportNotes[] = R"(Examples:
  mkdir logs
  cuvet run --log-format json --log-file logs/%h.%p.jsonl torchrun train.py
  cuvet report logs --expect-ranks 8
  cuvet report logs --output report.html
  cuvet report logs --write-suppressions known.supp   # accept today's findings
  cuvet report logs --suppressions known.supp         # fail on new ones

Exit status:
  0 if the run passes. 1 for an error, a process without a summary or a
  missing rank. 2 for a log that is damaged, empty or unreadable, or for usage.)";
constexpr int kGateFailed = 1;

struct ReportPaths {
  std::vector<std::string> logs;
  std::vector<std::string> suppressions;
  std::string output;
  std::string baseline;  // The file of --write-suppressions.
  std::string source_root;
};

std::string NotOneOf(std::string_view flag, std::string_view value, std::string_view choices) {
  return absl::StrCat(flag, ": '", value, "' is not one of ", choices);
}

const ReportFormat& ChooseFormat(std::string_view name, std::string_view output,
                                 Problems& problems) {
  std::vector<std::string_view> names;
  for (const ReportFormat& format : kReportFormats) {
    if (name.empty() ? output.ends_with(format.ending) : name == format.name) {
      return format;
    }
    names.push_back(format.name);
  }
  if (!name.empty()) {
    problems.push_back(NotOneOf("--format", name, absl::StrJoin(names, ", ")));
  }
  return kReportFormats[0];
}

std::vector<SuppressionFile> LoadSuppressions(const ReportPaths& paths, Problems& problems) {
  std::vector<std::string> wanted = paths.suppressions;
  // Apply the baseline too, so that its entries are not written a second time.
  if (std::error_code error; std::filesystem::is_regular_file(paths.baseline, error)) {
    std::erase_if(wanted, [&](const std::string& path) {
      return std::filesystem::equivalent(path, paths.baseline, error);
    });
    wanted.push_back(paths.baseline);
  }
  std::vector<SuppressionFile> files;
  files.reserve(wanted.size());
  for (const std::string& path : wanted) {
    files.push_back({path, Suppressions::Load(path, problems, Suppressions::UnknownRules::kKeep)});
  }
  return files;
}

MergeOptions MergeOptionsOf(const Arguments& arguments, const ReportPaths& paths,
                            Problems& problems) {
  const std::string severity = arguments.Last("--severity").value_or("note");
  const std::string fail_on = arguments.Last("--fail-on").value_or("error");
  MergeOptions options = {.fail_on = SeverityNamed(fail_on),
                          .expected = {.allows_unfinished = arguments.IsOn("--allow-unfinished")},
                          .suppression_files = LoadSuppressions(paths, problems)};
  for (const std::string& list : arguments.All("--rule")) {
    if (list.empty()) options.rules.emplace();  // To be refused below, not taken for all rules.
    for (const std::string_view rule : absl::StrSplit(list, ',', absl::SkipEmpty()))
      options.rules.emplace(rule);
  }
  for (const std::string& rule : options.rules) {
    if (std::ranges::count(kRuleNames, rule) != 0) continue;
    problems.push_back(
        absl::StrCat("--rule: unknown rule '", rule, "'", SuggestNearest(rule, kRuleNames)));
  }
  if (const std::optional<Severity> least = SeverityNamed(severity)) {
    options.least_severe = *least;
  } else {
    problems.push_back(NotOneOf("--severity", severity, "error, warning, note"));
  }
  if (!options.fail_on && fail_on != "never") {
    problems.push_back(NotOneOf("--fail-on", fail_on, "error, warning, note, never"));
  }
  if (const std::optional<std::string> count = arguments.Last("--expect-ranks")) {
    int32_t ranks = 0;
    if (!absl::SimpleAtoi(*count, &ranks) || ranks < 1) {
      problems.push_back(absl::StrCat("--expect-ranks: '", *count, "' is not a number from 1"));
    }
    options.expected.ranks = ranks;
  }
  return options;
}

void CheckPaths(const ReportPaths& paths, Problems& problems) {
  std::error_code error;
  if (paths.logs.empty() && isatty(STDIN_FILENO) != 0) {
    problems.emplace_back("report needs a log: cuvet report [OPTIONS] LOG...");
  }
  const auto is_output = [&](const std::string& path) {
    return std::filesystem::equivalent(path, paths.output, error);
  };
  if (std::ranges::any_of(paths.logs, is_output) ||
      std::ranges::any_of(paths.suppressions, is_output) || HoldsRecords(paths.output) ||
      (!paths.output.empty() && paths.output == paths.baseline)) {
    problems.push_back(absl::StrCat("--output: ", paths.output,
                                    " is a log or a file of suppressions, and would be lost"));
  }
  if (!paths.source_root.empty() && !std::filesystem::is_directory(paths.source_root, error)) {
    problems.push_back(absl::StrCat("--source-root: ", paths.source_root, " is not a folder"));
  }
}

// Adds the findings to the baseline. They count as known, and no longer fail the run.
absl::Status AcceptFindings(const std::string& baseline, MergedLogs& logs) {
  const absl::StatusOr<size_t> added = AppendBaseline(logs.groups, baseline);
  if (!added.ok()) return added.status();
  for (FindingGroup& group : logs.groups) group.fails = false;
  logs.remarks.push_back(absl::StrCat("added ", Counted(*added, "suppression"), " to ", baseline));
  if (logs.unlisted != 0) logs.problems.emplace_back("the findings left out have no suppressions");
  return absl::OkStatus();
}

int Report(const Arguments& arguments) {
  const ReportPaths paths = {.logs = arguments.operands,
                             .suppressions = arguments.All("--suppressions"),
                             .output = arguments.Last("--output").value_or(""),
                             .baseline = arguments.Last("--write-suppressions").value_or(""),
                             .source_root = arguments.Last("--source-root").value_or("")};
  Problems problems;
  const ReportFormat& format =
      ChooseFormat(arguments.Last("--format").value_or(""), paths.output, problems);
  Merger merger(MergeOptionsOf(arguments, paths, problems));
  CheckPaths(paths, problems);
  if (!problems.empty()) return Refuse(problems);

  std::vector<std::string> own_files = paths.suppressions;
  own_files.insert(own_files.end(), {paths.output, paths.baseline});
  ReadLogs(paths.logs.empty() ? std::vector<std::string>{"-"} : paths.logs, own_files, merger);
  MergedLogs logs = std::move(merger).Finish();
  if (!paths.baseline.empty()) {
    if (const absl::Status status = AcceptFindings(paths.baseline, logs); !status.ok()) {
      return Refuse({std::string(status.message())});
    }
  }

  const bool is_verbose = arguments.IsOn("--verbose");
  const bool is_to_file = !paths.output.empty() && paths.output != "-";
  if (is_to_file) {
    std::ofstream file(paths.output);
    if (file) format.write(logs, {{}, paths.source_root, is_verbose}, file);
    if (!file.flush()) {
      return Refuse({absl::StrCat("cannot write ", paths.output, ": ", std::strerror(errno))});
    }
  } else {
    format.write(logs, {Painter::For(STDOUT_FILENO), paths.source_root, is_verbose}, std::cout);
    if (!std::cout.flush()) return Refuse({"cannot write to standard output"});
  }
  // The job's own output should say why it failed, even if the report went elsewhere.
  if (is_to_file || format.write != WriteText) {
    WriteOutcome(logs, Painter::For(STDERR_FILENO), std::cerr);
  }
  if (logs.is_damaged) return kUsageError;
  return logs.Passes() ? 0 : kGateFailed;
}

}  // namespace

Command ReportCommand() {
  return {
      .name = "report",
      .summary = "Merge JSON logs into one report, and gate CI",
      .usage = "cuvet report [OPTIONS] LOG...",
      .operands = Command::Operands::kAny,
      .operand_name = "LOG",
      .operand_help = "Files, folders, or - for standard input (the default)",
      .flags =
          {HelpFlag(),
           {"--format", "FORMAT",
            "text, json, sarif, junit or html; by default, what --output's ending says, or text"},
           {"--output", "PATH", "Write the report here, not to standard output", "-o"},
           {"--verbose", "", "In text, show all frames, arguments and allocations"},
           {"--rule", "RULES", "Keep only these rules, separated by commas", "",
            /*may_repeat=*/true},
           {"--severity", "LEAST", "Keep only from error, warning or note (default) up"},
           {"--fail-on", "LEAST", "Fail from error (default), warning or note up, or never"},
           {"--expect-ranks", "COUNT", "Fail unless ranks 0 to COUNT-1 are all there"},
           {"--allow-unfinished", "",
            "List processes that ended without a summary, but do not fail for them"},
           {"--suppressions", "PATH", "Ignore what this file matches, and list its unused entries",
            "", /*may_repeat=*/true},
           {"--write-suppressions", "PATH", "Add entries for the reported findings to this file"},
           {"--source-root", "FOLDER",
            "The project's folder, for source excerpts and relative paths (default .)"}},
      .notes = kReportNotes,
      .run = Report};
}

}  // namespace cuvet
