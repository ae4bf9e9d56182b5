// Lists and runs the scenarios of tests/e2e/scenarios.
#ifndef CUVET_TESTS_E2E_HARNESS_CATALOG_H_
#define CUVET_TESTS_E2E_HARNESS_CATALOG_H_

#include <iosfwd>
#include <string>
#include <vector>

#include "tests/e2e/harness/log.h"

namespace cuvet::e2e {

// One scenario in one build. scenarios/scenario.h describes what it declares.
struct Scenario {
  // "shared", "static", "per_thread", or "cupti": the static program, seen through CUPTI.
  std::string build;
  std::string family;
  std::string name;
  std::string severity;
  std::string rule;  // Empty if the scenario makes no mistake.
  std::string foretold_by;
  std::string options;
  std::string machine;
  bool fatal = false;
  std::string repair;  // "succeeds", "declines" or "blocks". Empty without that option.
  std::vector<std::string> says;

  friend std::ostream& operator<<(std::ostream& out, const Scenario& scenario);
};

enum class Variant { kMistake, kFixed };
enum class Layer { kCuvet, kGuarded, kNone };  // The second adds guard=1.

struct Outcome {
  // The scenario reached its end, and every call that had to succeed did.
  bool completed = false;
  bool skipped = false;
  // Where BUG() stands, as "copy.cu:41", and the function that it calls.
  std::string bug_place;
  std::string bug_api;
  // Each call with its result, the last error and errno.
  std::string transcript;
  std::string err;
  std::vector<Finding> findings;
};

// On a real GPU, without those that ask the fake for another machine.
const std::vector<Scenario>& Scenarios();

// A real CUDA process takes a second to start, so a family shares one where it can.
Outcome Play(const Scenario& scenario, Variant variant, Layer layer);

}  // namespace cuvet::e2e

#endif  // CUVET_TESTS_E2E_HARNESS_CATALOG_H_
