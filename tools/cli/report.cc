#include "tools/cli/report.h"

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
#include "core/base/text.h"
#include "tools/cli/usage.h"
#include "tools/report/baseline.h"
#include "tools/report/log_files.h"
#include "tools/report/merger.h"
#include "tools/report/writers/text.h"
#include "tools/report/writers/verdict.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

using Problems = std::vector<std::string>;

constexpr int kGateFailed = 1;

std::string NotOneOf(std::string_view flag, std::string_view value, std::string_view choices) {
  return absl::StrCat(flag, ": '", value, "' is not one of ", choices);
}

const ReportFormat& ChooseFormat(const ReportRequest& request, Problems& problems) {
  std::vector<std::string_view> names;
  for (const ReportFormat& format : ReportFormats()) {
    if (request.format.empty() ? request.output.ends_with(format.ending)
                               : request.format == format.name) {
      return format;
    }
    names.push_back(format.name);
  }
  if (!request.format.empty()) {
    problems.push_back(NotOneOf("--format", request.format, absl::StrJoin(names, ", ")));
  }
  return ReportFormats().front();
}

std::vector<SuppressionFile> LoadSuppressions(const ReportRequest& request, Problems& problems) {
  std::vector<std::string> paths = request.suppressions;
  // Its entries must not be written a second time.
  if (std::error_code error; std::filesystem::is_regular_file(request.baseline, error)) {
    std::erase_if(paths, [&](const std::string& path) {
      return std::filesystem::equivalent(path, request.baseline, error);
    });
    paths.push_back(request.baseline);
  }
  std::vector<SuppressionFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) {
    files.push_back({path, Suppressions::Load(path, problems, Suppressions::UnknownRules::kKeep)});
  }
  return files;
}

MergeOptions MergeOptionsOf(const ReportRequest& request, Problems& problems) {
  MergeOptions options = {.rules = {request.rules.begin(), request.rules.end()},
                          .fail_on = SeverityNamed(request.fail_on),
                          .expected = {.allows_unfinished = request.allows_unfinished},
                          .suppression_files = LoadSuppressions(request, problems)};
  for (const std::string& rule : options.rules) {
    if (std::ranges::count(kRuleNames, rule) != 0) continue;
    problems.push_back(absl::StrCat("--rule: unknown rule '", rule, "'; the nearest is '",
                                    Nearest(rule, kRuleNames), "'"));
  }
  if (const std::optional<Severity> least = SeverityNamed(request.severity)) {
    options.least_severe = *least;
  } else {
    problems.push_back(NotOneOf("--severity", request.severity, "error, warning, note"));
  }
  if (!options.fail_on && request.fail_on != "never") {
    problems.push_back(NotOneOf("--fail-on", request.fail_on, "error, warning, note, never"));
  }
  if (int32_t ranks = 0; request.expect_ranks) {
    if (!absl::SimpleAtoi(*request.expect_ranks, &ranks) || ranks < 1) {
      problems.push_back(
          absl::StrCat("--expect-ranks: '", *request.expect_ranks, "' is not a number from 1"));
    }
    options.expected.ranks = ranks;
  }
  return options;
}

void CheckPaths(const ReportRequest& request, Problems& problems) {
  std::error_code error;
  if (request.logs.empty() && isatty(STDIN_FILENO) != 0) {
    problems.emplace_back("report needs a log: cuvet report [OPTIONS] LOG...");
  }
  const auto is_output = [&](const std::string& path) {
    return std::filesystem::equivalent(path, request.output, error);
  };
  if (std::ranges::any_of(request.logs, is_output) ||
      std::ranges::any_of(request.suppressions, is_output) || HoldsRecords(request.output) ||
      (!request.output.empty() && request.output == request.baseline)) {
    problems.push_back(absl::StrCat("--output: ", request.output,
                                    " is a log or a file of suppressions, and would be lost"));
  }
  if (!request.source_root.empty() && !std::filesystem::is_directory(request.source_root, error)) {
    problems.push_back(absl::StrCat("--source-root: ", request.source_root, " is not a folder"));
  }
}

// The findings are known from now on, so they no longer fail.
absl::Status AcceptFindings(const std::string& baseline, MergedLogs& logs) {
  const absl::StatusOr<size_t> added = AppendBaseline(logs.groups, baseline);
  if (!added.ok()) return added.status();
  for (FindingGroup& group : logs.groups) group.fails = false;
  logs.remarks.push_back(absl::StrCat("added ", Counted(*added, "suppression"), " to ", baseline));
  if (logs.unlisted != 0) logs.problems.emplace_back("the findings left out have no suppressions");
  return absl::OkStatus();
}

}  // namespace

int Report(const ReportRequest& request) {
  Problems problems;
  const ReportFormat& format = ChooseFormat(request, problems);
  Merger merger(MergeOptionsOf(request, problems));
  CheckPaths(request, problems);
  if (!problems.empty()) return Refuse(problems);

  std::vector<std::string> own_files = request.suppressions;
  own_files.insert(own_files.end(), {request.output, request.baseline});
  ReadLogs(request.logs.empty() ? std::vector<std::string>{"-"} : request.logs, own_files, merger);
  MergedLogs logs = std::move(merger).Finish();
  if (!request.baseline.empty()) {
    if (const absl::Status status = AcceptFindings(request.baseline, logs); !status.ok()) {
      return Refuse({std::string(status.message())});
    }
  }

  const bool is_to_file = !request.output.empty() && request.output != "-";
  if (is_to_file) {
    std::ofstream file(request.output);
    if (file) format.write(logs, {.source_root = request.source_root}, file);
    if (!file.flush()) {
      return Refuse({absl::StrCat("cannot write ", request.output, ": ", std::strerror(errno))});
    }
  } else {
    format.write(logs, {Painter::For(STDOUT_FILENO), request.source_root}, std::cout);
    if (!std::cout.flush()) return Refuse({"cannot write to standard output"});
  }
  // Whoever reads a job's output must learn why it failed.
  if (is_to_file || format.write != WriteText) {
    WriteOutcome(logs, Painter::For(STDERR_FILENO), std::cerr);
  }
  if (logs.is_damaged) return kUsageError;
  return Verdict::Of(logs).passed ? 0 : kGateFailed;
}

}  // namespace cuvet
