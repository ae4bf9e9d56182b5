#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>
#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/base/settings.h"
#include "core/base/version.h"
#include "core/options/run_status.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/launch/preload.h"
#include "tools/doctor/trials.h"
#include "tools/report/merger.h"
#include "tools/rules/layout.h"

namespace cuvet {
namespace {

constexpr char kDoctorNotes[] =
    R"(The mistakes are made on device 0, which CUDA_VISIBLE_DEVICES chooses.

Exit status:
  0 if cuvet caught the first planted mistake, and otherwise 1.)";
constexpr unsigned kTrialSeconds = 60;

struct TrialOutput {
  std::string text;     // Its stdout and stderr.
  std::string failure;  // Empty if it exited with 0.
};

[[noreturn]] void ExecTrial(std::string_view name, std::optional<std::string_view> options) {
  if (options) {
    setenv(kOptionsVariable, absl::StrCat("log_format=json:", *options).c_str(), 1);
    std::vector<std::string> problems;
    const bool guard = ParseOptions(*options, problems).guard;
    if (const absl::Status status = SetUpPreload(LibraryPath(), guard); !status.ok()) {
      std::cout << status.message() << std::endl;  // NOLINT(performance-avoid-endl)
      _exit(1);
    }
  }
  unsetenv(kRunStatusVariable);
  alarm(kTrialSeconds);
  execl("/proc/self/exe", "cuvet", "doctor", absl::StrCat("--trial=", name).c_str(), nullptr);
  std::perror("cannot run /proc/self/exe");
  _exit(1);
}

// The last line that is neither a log record nor a row of the survey.
std::string_view LastMessage(std::string_view output) {
  std::string_view last = "it failed without a word";
  for (const std::string_view line : absl::StrSplit(output, '\n', absl::SkipEmpty())) {
    if (!line.starts_with('{') && !absl::StrContains(line, '\t')) last = line;
  }
  return last;
}

// Runs a trial in a child process, so that the doctor survives a driver that crashes or hangs.
// Without `options`, the trial runs without cuvet.
TrialOutput RunInChild(std::string_view name, std::optional<std::string_view> options) {
  int ends[2];
  std::cout.flush();
  const pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) return {.failure = absl::StrCat("cannot start a process: ", std::strerror(errno))};
  if (child == 0) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(ends[1], stream);
    ExecTrial(name, options);
  }
  close(ends[1]);
  TrialOutput output;
  char bytes[4096];
  for (ssize_t count = 0; (count = BytesOf(ends[0])(bytes, sizeof(bytes))) > 0;) {
    output.text.append(bytes, count);
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) {
    output.failure = WTERMSIG(status) == SIGALRM
                         ? absl::StrCat("the trial hung for ", kTrialSeconds, " s")
                         : absl::StrCat("the trial died: ", strsignal(WTERMSIG(status)));
  } else if (status != 0) {
    output.failure = LastMessage(output.text);
  }
  return output;
}

void ShowRow(std::string_view topic, std::string_view text) {
  std::cout << absl::StrFormat("%-18s%s\n", topic, Printable(text));
}

void ShowFeature(std::string_view feature, bool works, std::string_view text) {
  std::cout << absl::StrFormat(
      "%-18s%s  %s\n", feature,
      OutputStyle().paint(works ? Colour::kGreen : Colour::kRed, works ? "yes" : "no "),
      Printable(text));
}

// Returns whether there is a GPU to try.
bool ShowMachine() {
  ShowRow("cuvet", absl::StrCat(kVersion, ", ", LibraryPath().string()));
  if (const std::string settings = Environment(kOptionsVariable); !settings.empty()) {
    std::vector<std::string> problems;
    CheckSettings(settings, problems);
    ShowRow(kOptionsVariable, settings);
    for (const std::string& problem : problems) ShowRow("", problem);
  }
  const TrialOutput survey = RunInChild(kSurvey, std::nullopt);
  for (const std::string_view line : absl::StrSplit(survey.text, '\n')) {
    const size_t tab = line.find('\t');
    if (tab != std::string_view::npos) ShowRow(line.substr(0, tab), line.substr(tab + 1));
  }
  std::cout << "\n";
  if (!survey.failure.empty()) ShowFeature("CUDA", false, survey.failure);
  return survey.failure.empty();
}

struct Diagnosis {
  bool works = false;
  std::string text;
  std::set<std::string> unchecked;
  std::string attribution;  // Empty if the trial launched nothing.
};

Diagnosis Try(const Trial& trial) {
  const TrialOutput output = RunInChild(trial.name, trial.options);
  Merger merger({});
  merger.Read(trial.name, BytesOf(output.text));
  const MergedLogs logs = std::move(merger).Finish();
  Diagnosis diagnosis{.unchecked = logs.sum.unavailable, .attribution = logs.sum.attribution};
  const auto found = std::ranges::find_if(logs.groups, [&](const FindingGroup& group) {
    return group.first.rule == NameOf(trial.rule) &&
           (group.first.outcome == CallOutcome::kRepaired) == trial.must_be_repaired;
  });
  diagnosis.works = found != logs.groups.end();
  if (diagnosis.works) {
    diagnosis.text =
        absl::StrCat(trial.must_be_repaired ? "repaired: " : "caught: ", found->first.headline,
                     " [", found->first.rule, "]");
  } else if (!output.failure.empty()) {
    diagnosis.text = output.failure;
  } else if (logs.sum.calls == 0) {
    diagnosis.text = absl::StrCat("cuvet saw no call: ", LastMessage(output.text));
  } else {
    diagnosis.text =
        absl::StrCat(trial.mistake, " went ", trial.must_be_repaired ? "unrepaired" : "unreported");
  }
  return diagnosis;
}

// Prints what this machine has and which features work. Returns whether calls are intercepted.
bool Diagnose(bool may_fault) {
  std::signal(SIGCHLD, SIG_DFL);
  bool intercepts = ShowMachine();
  std::set<std::string> unchecked;
  std::string attribution;
  for (const Trial& trial : Trials()) {
    if (!intercepts) break;
    if (trial.faults && !may_fault) {
      ShowRow(trial.name, "not tried; add --fault");
      continue;
    }
    const Diagnosis diagnosis = Try(trial);
    ShowFeature(trial.name, diagnosis.works, diagnosis.text);
    unchecked.insert(diagnosis.unchecked.begin(), diagnosis.unchecked.end());
    if (!diagnosis.attribution.empty()) attribution = diagnosis.attribution;
    if (&trial == Trials().data()) intercepts = diagnosis.works;
  }
  if (!attribution.empty()) ShowRow("attribution", absl::StrCat("by ", attribution));
  for (const std::string& check : unchecked) ShowRow("unavailable", check);
  std::cout << (intercepts ? "\ncuvet works here.\n" : "\ncuvet cannot check programs here.\n");
  return intercepts;
}

int Doctor(const Arguments& arguments) {
  const std::optional<std::string> trial = arguments.Last("--trial");
  const bool works = trial ? RunTrial(*trial) : Diagnose(arguments.IsOn("--fault"));
  return works ? 0 : 1;
}

}  // namespace

Command DoctorCommand() {
  return {.name = "doctor",
          .summary = "Show the driver and devices, and try each feature here",
          .usage = "cuvet doctor [--fault]",
          .flags = {HelpFlag(),
                    {"--fault", "",
                     "Also make a kernel fault, which the driver may record in the system's log"},
                    {"--trial", "NAME"}},
          .notes = kDoctorNotes,
          .run = Doctor};
}

}  // namespace cuvet
