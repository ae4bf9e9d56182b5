#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/settings.h"
#include "core/options/options.h"
#include "core/options/run_status.h"
#include "core/report/suppressions.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/launch/conclude.h"
#include "tools/cli/launch/preload.h"
#include "tools/cli/launch/supervise.h"
#include "tools/rules/catalogue.h"

namespace cuvet {
namespace {

// The status with which env and timeout report a failure of their own.
constexpr int kCuvetFailed = 125;

void OverrideVariable(const char* variable, const char* value) {
  if (const std::string old = Environment(variable); !old.empty() && old != value) {
    std::cerr << "cuvet: --uncached replaces " << variable << "=" << old << " with " << value
              << "\n";
  }
  setenv(variable, value, 1);
}

void UncachePyTorch() {
  OverrideVariable("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
  for (const char* variable : {"PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"}) {
    if (Environment(variable).find("cudaMallocAsync") == std::string::npos) continue;
    std::cerr << "cuvet: " << variable << " chooses cudaMallocAsync, so PyTorch may keep its pool "
              << "in spite of --uncached\n";
  }
}

// CuPy has no such environment variable, so a start-up script switches its pool off.
void UncacheCupy() {
  const std::string folder = InstallPrefix() / "share/cuvet/uncached";
  const std::string script = folder + "/sitecustomize.py";
  if (access(script.c_str(), R_OK) != 0 || folder.find(':') != std::string::npos) {
    std::cerr << "cuvet: CuPy keeps its pool, since Python cannot load " << script << "\n";
    return;
  }
  PrependToVariable("PYTHONPATH", folder);
}

// Sets the variables that switch the frameworks' caching allocators off, and says so on stderr.
void SwitchCachesOff() {
  std::cerr << "cuvet: --uncached switches the caching allocators of PyTorch, CuPy and JAX off. "
               "Allocating is slower and each free waits for the GPU, which can hide races. Graph "
               "capture that allocates fails, PyTorch cannot share CUDA tensors between processes, "
               "and the pools' statistics and limits no longer apply.\n";
  setenv(kUncachedVariable, "1", 1);
  UncachePyTorch();
  UncacheCupy();
  OverrideVariable("XLA_PYTHON_CLIENT_ALLOCATOR", "platform");
}

// Runs `command` with libcuvet.so preloaded and `settings` as its options, which parse to
// `options`. Returns the status to exit with, or dies of the signal that killed the program.
int LaunchProgram(const std::vector<std::string>& command, const std::string& settings,
                  const Options& options, bool uncached) {
  if (const absl::Status status = SetUpPreload(LibraryPath(), options.guard); !status.ok()) {
    std::cerr << "cuvet: " << status.message() << "\n";
    return kCuvetFailed;
  }
  if (uncached) SwitchCachesOff();
  const std::string status_folder = CreateStatusFolder();
  if (status_folder.empty()) {
    std::cerr << "cuvet: no temporary file could be made, so a run without CUDA calls, or an error "
                 "in a child process, will not show in the result\n";
  }
  const std::string outer_folder = Environment(kRunStatusVariable);
  setenv(kOptionsVariable, settings.c_str(), 1);
  setenv(kRunStatusVariable, status_folder.c_str(), 1);
  const std::optional<int> status = Supervise(command, [&] { TakeStatus(status_folder); });
  if (!status) std::cerr << "cuvet: cannot start a process: " << std::strerror(errno) << "\n";

  const std::optional<RunStatus> reported = TakeStatus(status_folder);
  const bool found_error =
      reported && ConcludeRun(*reported, outer_folder, options, status.value_or(0));
  if (!status) return kCuvetFailed;
  if (WIFSIGNALED(*status)) {
    DieOf(WTERMSIG(*status));
    return 128 + WTERMSIG(*status);
  }
  const int code = WEXITSTATUS(*status);
  return code == 0 && found_error ? options.error_exitcode : code;
}

constexpr char kRunNotes[] =
    R"(A value follows a space or '='. To turn a switch off, add '=0'. Flags add to
CUVET_OPTIONS, and all that follows PROGRAM is the program's.

Examples:
  cuvet run python train.py --epochs 3
  cuvet run --leak-check full --error-exitcode 1 ./app
  cuvet run --guard --uncached python train.py
  cuvet run --log-format json --log-file %h.%p.jsonl torchrun train.py

Exit status:
  The program's own, or that of --error-exitcode. Otherwise 2 (usage),
  125 (library missing), 126 (cannot execute) or 127 (program not found).)";

std::string FlagName(const OptionSpec& spec) {
  return absl::StrCat("--", absl::StrReplaceAll(spec.name, {{"_", "-"}}));
}

Flag FlagFor(const OptionSpec& spec) {
  Flag flag = {
      .name = FlagName(spec), .value_name = spec.value_name, .help = spec.help, .may_repeat = true};
  // Only these words: others, such as "true" and "yes", are programs.
  if (spec.name == "leak_check") flag.spaced_values = {"full", "no"};
  if (spec.name == "attribution") flag.spaced_values = {"marks"};
  flag.check = [&spec](std::string_view value) {
    Options scratch;
    return spec.set(value, scratch);
  };
  return flag;
}

std::optional<std::string> ExplainSanitizerFlag(std::string_view flag) {
  if (!SanitizerFlagAdvice().contains(flag)) return std::nullopt;
  return absl::StrCat(flag, " is a flag of compute-sanitizer. ", SanitizerFlagAdvice().at(flag));
}

// Makes a path absolute, since the program's children may start in other folders. Leaves other
// values alone, and a path that starts with %q{VAR}, which may expand to an absolute one.
std::string WithAbsolutePath(const OptionSpec& spec, const std::string& value) {
  if (spec.kind != OptionSpec::Kind::kPath || value.empty() || value.starts_with("%q"))
    return value;
  std::error_code error;
  std::string folder = std::filesystem::current_path(error);
  if (spec.name == "log_file") absl::StrReplaceAll({{"%", "%%"}}, &folder);
  return std::filesystem::path(folder) / value;
}

// CUVET_OPTIONS for the program: what cuvet inherited, and then the flags, which override that.
std::string SettingsFor(const Arguments& arguments) {
  std::string settings = Environment(kOptionsVariable);
  const std::vector<Setting> inherited = SplitSettings(settings, ":");
  for (const OptionSpec& spec : OptionSpecs()) {
    const auto append = [&](const std::string& value) {
      absl::StrAppend(&settings, settings.empty() ? "" : ":", spec.name, "=",
                      Quoted(WithAbsolutePath(spec, value)));
    };
    std::string last;
    for (const Setting& setting : inherited) {
      if (setting.key == spec.name && setting.problem.empty()) last = setting.value;
    }
    if (WithAbsolutePath(spec, last) != last) append(last);
    for (const std::string& value : arguments.All(FlagName(spec))) append(value);
  }
  return settings;
}

int Run(const Arguments& arguments) {
  if (arguments.operands.empty()) {
    return Refuse({"run needs a program: cuvet run [OPTIONS] [--] PROGRAM"});
  }
  const std::string settings = SettingsFor(arguments);
  Problems problems;
  const Options options = CheckSettings(settings, problems);
  if (!problems.empty()) return Refuse(problems);
  return LaunchProgram(arguments.operands, settings, options, arguments.IsOn("--uncached"));
}

}  // namespace

Options CheckSettings(std::string_view settings, Problems& problems) {
  Options options = ParseOptions(settings, problems);
  Suppressions::Load(options.suppressions, problems);
  return options;
}

Command RunCommand() {
  std::vector<Flag> flags;
  for (const OptionSpec& spec : OptionSpecs()) flags.push_back(FlagFor(spec));
  // Not in CUVET_OPTIONS, since it must take effect before the program starts.
  flags.push_back(
      {"--uncached", "",
       "Switch the caching allocators of PyTorch, CuPy and JAX off, so that each tensor "
       "is an allocation"});
  flags.push_back(HelpFlag());
  flags.push_back({"--version"});
  return {.name = "run",
          .summary = "Run a program, and its children, under cuvet",
          .usage = "cuvet run [OPTIONS] [--] PROGRAM [ARGUMENTS...]",
          .operands = Command::Operands::kCommandLine,
          .flags = std::move(flags),
          .explain_unknown_flag = ExplainSanitizerFlag,
          .notes = kRunNotes,
          .run = Run};
}

}  // namespace cuvet
