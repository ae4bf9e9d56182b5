// Holds each scenario of scenarios/ to what it declares, in each build.
#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/e2e/harness/catalog.h"
#include "tests/e2e/harness/files.h"
#include "tests/e2e/harness/preload.h"

namespace cuvet::e2e {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;
using ::testing::SizeIs;

// A real driver leaves errno to the luck of its system calls.
std::string Repeatable(const std::string& transcript) {
  if (!OnRealGpu()) return transcript;
  std::string kept;
  for (const std::string& line : Split(transcript, "\n")) {
    kept += line.substr(0, line.find(", errno")) + "\n";
  }
  return kept;
}

std::string ApiPattern(const Scenario& scenario, const Outcome& outcome) {
  // A static runtime's own calls may show only as the driver's.
  const bool is_static = scenario.build == "static" || scenario.build == "cupti";
  return is_static && outcome.bug_api.starts_with("cuda") ? outcome.bug_api + "|cu[A-Z][A-Za-z0-9]+"
                                                          : outcome.bug_api;
}

void ExpectExplains(const Finding& finding, const Scenario& scenario, const Outcome& outcome) {
  EXPECT_EQ(finding.rule, scenario.rule);
  EXPECT_EQ(finding.severity, scenario.severity);
  EXPECT_THAT(finding.api, MatchesRegex("(" + ApiPattern(scenario, outcome) + ")"));
  EXPECT_THAT(finding.places, Contains(outcome.bug_place));
  EXPECT_EQ(finding.blocked, scenario.repair == "blocks" || (scenario.options == "on_error=block" &&
                                                             scenario.repair != "succeeds"));
  EXPECT_EQ(finding.repaired, scenario.repair == "succeeds");
  const std::string said = finding.message + "\n" + finding.hint + "\n" + finding.kernel;
  for (const std::string& pattern : scenario.says) EXPECT_THAT(said, ContainsRegex(pattern));
}

void ExpectSameWithoutCuvet(const Scenario& scenario, Variant variant, const Outcome& outcome) {
  const Outcome bare = Play(scenario, variant, Layer::kNone);
  EXPECT_EQ(Repeatable(outcome.transcript), Repeatable(bare.transcript));
}

class Mistake : public testing::TestWithParam<Scenario> {};

TEST_P(Mistake, IsExplainedOnce) {
  const Scenario& scenario = GetParam();
  const Outcome outcome = Play(scenario, Variant::kMistake, Layer::kCuvet);
  if (outcome.skipped) GTEST_SKIP();
  SCOPED_TRACE(outcome.transcript + outcome.err);
  ASSERT_THAT(outcome.findings, SizeIs(scenario.foretold_by.empty() ? 1 : 2));
  if (!scenario.foretold_by.empty()) {
    EXPECT_EQ(outcome.findings.front().rule, scenario.foretold_by);
  }
  ExpectExplains(outcome.findings.back(), scenario, outcome);

  if (scenario.fatal) return;
  EXPECT_TRUE(outcome.completed);
  if (scenario.options.empty() && (scenario.repair.empty() || scenario.repair == "declines")) {
    ExpectSameWithoutCuvet(scenario, Variant::kMistake, outcome);
  }
}

// The fixed twin of each mistake, and the scenarios that only look wrong.
class Correct : public testing::TestWithParam<Scenario> {};

TEST_P(Correct, IsLeftAlone) {
  const Outcome outcome = Play(GetParam(), Variant::kFixed, Layer::kCuvet);
  if (outcome.skipped) GTEST_SKIP();
  SCOPED_TRACE(outcome.transcript + outcome.err);
  EXPECT_THAT(outcome.findings, IsEmpty());
  EXPECT_TRUE(outcome.completed);
  ExpectSameWithoutCuvet(GetParam(), Variant::kFixed, outcome);
}

// Guarded memory must pass for the driver's own, in what is allowed and in what is refused.
class Guarded : public testing::TestWithParam<Scenario> {};

TEST_P(Guarded, ChangesNothing) {
  const Scenario& scenario = GetParam();
  for (const Variant variant : {Variant::kFixed, Variant::kMistake}) {
    // A kernel's overrun changes a canary too.
    const bool may_differ = scenario.fatal || scenario.family == "bounds";
    if (variant == Variant::kMistake && (scenario.rule.empty() || may_differ)) continue;
    const Outcome plain = Play(scenario, variant, Layer::kCuvet);
    const Outcome guarded = Play(scenario, variant, Layer::kGuarded);
    if (plain.skipped || guarded.skipped) GTEST_SKIP();
    SCOPED_TRACE(guarded.err);
    EXPECT_TRUE(guarded.completed);
    EXPECT_EQ(Repeatable(guarded.transcript), Repeatable(plain.transcript));
    EXPECT_TRUE(
        std::ranges::equal(guarded.findings, plain.findings, {}, &Finding::rule, &Finding::rule));
  }
}

std::vector<Scenario> OfOneBuild() {
  std::vector<Scenario> chosen;
  std::ranges::copy_if(Scenarios(), std::back_inserter(chosen), [](const Scenario& scenario) {
    // repair=1 cannot grant peer access to fenced memory.
    const bool grants_access = scenario.family == "devices" && !scenario.repair.empty();
    return scenario.build == "shared" && scenario.family != "guard" && !grants_access;
  });
  return chosen;
}

std::vector<Scenario> Mistakes() {
  std::vector<Scenario> mistakes;
  std::ranges::copy_if(Scenarios(), std::back_inserter(mistakes),
                       [](const Scenario& scenario) { return !scenario.rule.empty(); });
  return mistakes;
}

// The GPU suite divides the work by the first two parts.
std::string Name(const testing::TestParamInfo<Scenario>& info) {
  return info.param.build + "__" + info.param.family + "__" + info.param.name;
}

INSTANTIATE_TEST_SUITE_P(, Mistake, testing::ValuesIn(Mistakes()), Name);
INSTANTIATE_TEST_SUITE_P(, Correct, testing::ValuesIn(Scenarios()), Name);
INSTANTIATE_TEST_SUITE_P(, Guarded, testing::ValuesIn(OfOneBuild()), Name);

}  // namespace
}  // namespace cuvet::e2e
