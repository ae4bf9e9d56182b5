#include "tests/e2e/harness/catalog.h"

#include <map>
#include <ostream>
#include <stdexcept>
#include <tuple>

#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using Outcomes = std::map<std::string, Outcome>;

constexpr std::string_view kScenarioMark = "@scenario ";

std::string ProgramOf(const std::string& build) {
  return Absolute((OnRealGpu() ? "bin/" : "tests/e2e/scenarios/") +
                  (build == "cupti" ? "static" : build));
}

// Only the families with mistakes that a runtime rejects by itself.
bool IsWorthRunningUnderCupti(const std::string& family) {
  return family == "copy" || family == "pitched_copy" || family == "repaired_copy" ||
         family == "fill" || family == "handles" || family == "pointers";
}

std::vector<Scenario> List() {
  const Exit listing = Bare({{ProgramOf("shared"), "list"}});
  if (listing.status != 0) throw std::runtime_error("cannot list the scenarios: " + listing.err);
  std::vector<Scenario> scenarios;
  for (const char* build : {"shared", "static", "per_thread", "cupti"}) {
    for (const std::string& line : Split(listing.out, "\n")) {
      const std::vector<std::string> field = Split(line, "\t");
      const Scenario scenario = {.build = build,
                                 .family = field.at(0),
                                 .name = field.at(1),
                                 .severity = field.at(2),
                                 .rule = field.at(3),
                                 .foretold_by = field.at(4),
                                 .options = field.at(5),
                                 .machine = field.at(6),
                                 .fatal = field.at(7) == "1",
                                 .repair = field.at(8),
                                 .says = {field.begin() + 10, field.end()}};
      const bool needs_wrappers = field.at(9) == "1";
      if (scenario.build == "cupti" &&
          (needs_wrappers || !IsWorthRunningUnderCupti(scenario.family))) {
        continue;
      }
      if (scenario.machine.empty() || !OnRealGpu()) scenarios.push_back(scenario);
    }
  }
  return scenarios;
}

// The scenario's marks and cuvet's records share stderr, which keeps them in order.
void ReadStderr(const std::string& err, Outcome& outcome) {
  outcome.err = err;
  std::string records;
  for (const std::string& line : Split(err, "\n")) {
    if (line.starts_with('{')) records += line + "\n";
    if (line == "@completed") outcome.completed = true;
    if (line == "@skipped") outcome.skipped = true;
    if (line.starts_with("@bug ")) {
      outcome.bug_place = Split(line, " ").at(1);
      outcome.bug_api = line.substr(line.find(' ', line.find(':')) + 1);
    }
  }
  outcome.findings = ParseLog(records).findings;
}

// Runs `names` in one process that is set up for `model`.
Outcomes PlayTogether(const Scenario& model, const std::vector<std::string>& names, Variant variant,
                      Layer layer) {
  Command command = {{ProgramOf(model.build), variant == Variant::kFixed ? "fixed" : "mistake"}};
  command.argv.insert(command.argv.end(), names.begin(), names.end());
  for (const std::string& setting : Split(model.machine, " ")) {
    const std::vector<std::string> sides = Split(setting, "=");
    command.environment["FAKE_CUDA_" + sides.at(0)] = sides.at(1);
  }
  // Without a print limit, a finding made twice shows twice.
  std::string options = "log_format=json:print_limit=0:" + model.options;
  if (layer == Layer::kGuarded) options += ":guard=1";
  if (model.build == "cupti") options += ":patch=0:cupti=1";
  if (!model.repair.empty()) {
    options += ":repair=1";
    if (!OnRealGpu()) command.environment["FAKE_CUDA_HOST_KERNELS"] = HostKernelsPath();
  }
  const TemporaryFolder folder;
  if (model.options.starts_with("bounds=1") || model.options.starts_with("strict=1"))
    RunKernelsOf(command, folder / "cache");
  const Exit exit = layer == Layer::kNone ? Bare(command) : Preloaded(command, options);

  // The first piece of each precedes the first mark.
  const std::vector<std::string> outs = Split(exit.out, kScenarioMark);
  const std::vector<std::string> errs = Split(exit.err, kScenarioMark);
  if (errs.size() < 2) throw std::runtime_error("no scenario started: " + exit.err);
  Outcomes outcomes;
  for (size_t i = 1; i < errs.size(); ++i) {
    Outcome& outcome = outcomes[names.at(i - 1)];
    outcome.transcript = outs.at(i);
    ReadStderr(errs[i], outcome);
    if (i + 1 == errs.size() && exit.status != 0) {
      outcome.completed = false;
      outcome.err += "exit status " + std::to_string(exit.status) + ", signal " +
                     std::to_string(exit.signal) + "\n";
    }
  }
  return outcomes;
}

bool CanShareProcess(const Scenario& scenario, Variant variant) {
  return scenario.options.empty() && scenario.machine.empty() &&
         (variant == Variant::kFixed || (!scenario.fatal && !scenario.rule.empty()));
}

// Those of the family that can share a process, from `first` on.
std::vector<std::string> Companions(const Scenario& first, Variant variant) {
  std::vector<std::string> names;
  for (const Scenario& other : Scenarios()) {
    if (other.build != first.build || other.family != first.family) continue;
    if (other.repair.empty() != first.repair.empty()) continue;
    if (names.empty() && other.name != first.name) continue;
    if (CanShareProcess(other, variant)) names.push_back(other.name);
  }
  return names;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
  return out << scenario.name;
}

const std::vector<Scenario>& Scenarios() {
  static const std::vector<Scenario> scenarios = List();
  return scenarios;
}

Outcome Play(const Scenario& scenario, Variant variant, Layer layer) {
  static std::map<std::tuple<std::string, Variant, Layer>, Outcomes> played;
  Outcomes& outcomes = played[{scenario.build, variant, layer}];
  // A process that dies leaves its later scenarios unplayed, and the next one starts with them.
  if (!outcomes.contains(scenario.name)) {
    const std::vector<std::string> names = CanShareProcess(scenario, variant)
                                               ? Companions(scenario, variant)
                                               : std::vector{scenario.name};
    outcomes.merge(PlayTogether(scenario, names, variant, layer));
  }
  return outcomes.at(scenario.name);
}

}  // namespace cuvet::e2e
