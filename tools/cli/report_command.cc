#include "tools/cli/report_command.h"

#include <memory>

#include "tools/cli/report.h"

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

}  // namespace

void AddReportCommand(CLI::App& app, int& status) {
  CLI::App* report = app.add_subcommand("report", "Merge JSON logs into one report, and gate CI");
  report->usage("Usage: cuvet report [OPTIONS] LOG...");
  report->footer(kReportNotes);
  const auto request = std::make_shared<ReportRequest>();
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return report->add_option(flag, value, help)->type_name(type)->allow_extra_args(false);
  };
  report->add_option("LOG", request->logs, "Files, folders, or - for standard input (the default)");
  add("--format", request->format, "FORMAT",
      "text, json, sarif, junit or html; by default, what --output's ending says, or text");
  add("-o,--output", request->output, "PATH", "Write the report here, not to standard output");
  add("--rule", request->rules, "RULES", "Keep only these rules, separated by commas")
      ->delimiter(',');
  add("--severity", request->severity, "LEAST",
      "Keep only from error, warning or note (default) up");
  add("--fail-on", request->fail_on, "LEAST",
      "Fail from error (default), warning or note up, or never");
  add("--expect-ranks", request->expect_ranks, "COUNT",
      "Fail unless ranks 0 to COUNT-1 are all there");
  report->add_flag("--allow-unfinished", request->allows_unfinished,
                   "List processes that ended without a summary, but do not fail for them");
  add("--suppressions", request->suppressions, "PATH",
      "Ignore what this file matches, and list its unused entries");
  add("--write-suppressions", request->baseline, "PATH",
      "Add entries for the reported findings to this file");
  add("--source-root", request->source_root, "FOLDER",
      "The project's folder, for source excerpts and relative paths (default .)");
  report->callback([request, &status] { status = Report(*request); });
}

}  // namespace cuvet
