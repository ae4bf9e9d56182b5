#include <unistd.h>

#include "core/report/finding.h"
#include "core/report/log.h"
#include "core/report/stack_format.h"
#include "core/report/suppressions.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

LoggedFinding Overrun() {
  constexpr Address kImage = 0x7f2ea2800000;
  LoggedMemory image =
      ToLogged({"dst",
                kImage,
                {.base = kImage, .size = 30720, .pitch = 512, .row_bytes = 400, .device = 0}});
  image.allocated = {"cudaMallocPitch", {{"make_image", "image.cu", 18}}};
  return {
      .rule = "copy-out-of-bounds",
      .headline = "cudaMemcpy2D writes too much",
      .detail = "how much",
      .hint = "why",
      .site = {"cudaMemcpy2D",
               {{"upload", "/src/image.cu", 41, "/bin/app"}, {"main", "", 0, "/bin/app", 0x1f}}},
      .memory = {image}};
}

TEST(Format, Text) {
  EXPECT_EQ(ToText(Overrun()), R"(cuvet: error: cudaMemcpy2D writes too much [copy-out-of-bounds]
  how much
  hint: why
    at upload  image.cu:41
       main    app+0x1f
  dst is the start of 30,720 bytes on device 0, from cudaMallocPitch(400 x 60)
    at make_image  image.cu:18
)");
}

TEST(Format, JsonHasOneThreadForAFinding) {
  LoggedFinding finding = Overrun();
  finding.site.thread_name = "pt_autograd_0";
  const std::string json = ToJson(finding, {.thread_id = 8, .thread_name = "writer"});
  EXPECT_THAT(json, HasSubstr(R"("thread":{"name":"pt_autograd_0","has_python_frames":false})"));
  EXPECT_EQ(json.find(R"("thread":)"), json.rfind(R"("thread":)"));
}

// Stored logs must stay readable: a field here may be joined by others, but never change.
TEST(Format, JsonVersion1) {
  EXPECT_EQ(
      ToJson(Overrun(), {7, "2026-01-02T03:04:05.000006Z", "node", 8, "worker", Rank{3, 4}}),
      R"({"version":1,"type":"finding","pid":7,"time":"2026-01-02T03:04:05.000006Z","host":"node",)"
      R"("rank":3,"world_size":4,"thread":{"name":"worker","id":8},)"
      R"("rule":"copy-out-of-bounds","severity":"error",)"
      R"("message":"cudaMemcpy2D writes too much: how much","hint":"why","api":"cudaMemcpy2D",)"
      R"("stack":[{"function":"upload","file":"/src/image.cu","line":41,"library":"/bin/app","offset":"0x0"},)"
      R"({"function":"main","library":"/bin/app","offset":"0x1f"}],)"
      R"("allocation":{"role":"dst","pointer":"0x7f2ea2800000","address":"0x7f2ea2800000","size":30720,)"
      R"("kind":"device","device":0,"pitch":512,"row_bytes":400,"api":"cudaMallocPitch",)"
      R"("stack":[{"function":"make_image","file":"image.cu","line":18,"offset":"0x0"}]}})"
      "\n");
}

TEST(Format, NamesFromTheProgramStayText) {
  const Notice notice{"a\n\x1b[2J\xff\xc2\x9b"};
  EXPECT_EQ(ToText(notice), "cuvet: a??[2J\xef\xbf\xbd?\n");
  EXPECT_THAT(ToJson(notice, {}), HasSubstr("a\\n\\u001B[2J\xef\xbf\xbd\xc2\x9b\"}"));
}

std::string TextOf(const CallSite& site, size_t limit) {
  std::string text;
  AppendStack(text, site, limit);
  return text;
}

TEST(Format, TheUsersPythonIsAlwaysShown) {
  const SourceFrame own{"own", "ext.cu", 5};
  const SourceFrame native{
      .function = "at::add", .file = "add.cu", .line = 9, .framework = "torch"};
  const SourceFrame forward{"forward", "nn.py", 7, "", 0, true, "torch"};
  const SourceFrame train{"train", "train.py", 3, "", 0, true};
  EXPECT_EQ(TextOf({.stack = {native, forward, native, own, own, own, train, train}}, 3),
            R"(    at (3 frames in torch, through forward nn.py:7)
       own    ext.cu:5
       (2 frames)
       train  train.py:3
       and 1 more frame
)");
  EXPECT_EQ(TextOf({.stack = {native, native, forward}}, 3),
            "    at (2 frames in torch)\n       forward  nn.py:7\n");
  EXPECT_EQ(TextOf({.stack = {native}, .thread_id = 42, .thread_name = "pt_autograd_0"}, 3),
            "    at at::add  add.cu:9\n"
            "    on thread pt_autograd_0 (42), which has no Python frames\n");
}

TEST(Format, AFindingFits25LinesUnlessVerbose) {
  LoggedFinding finding = Overrun();
  CallSite deep = {"cudaMalloc", std::vector<SourceFrame>(40, {"step", "deep.cu", 7})};
  deep.stack.insert(deep.stack.begin(), 30, {.function = "sort", .framework = "Thrust"});
  finding.site = deep;
  finding.related.assign(8, {"a candidate", deep});
  finding.memory[0].is_incidental = true;
  finding.launch = {.arguments = {{.name = "innocent"}, {.name = "guilty", .is_suspect = true}}};
  const std::string brief = ToText(finding);
  EXPECT_LE(std::ranges::count(brief, '\n'), 25);
  EXPECT_THAT(brief, HasSubstr("a candidate\n    at step  deep.cu:7\n"));
  EXPECT_THAT(brief,
              AllOf(HasSubstr("guilty"), Not(HasSubstr("innocent")), Not(HasSubstr("dst is"))));
  EXPECT_THAT(ToText(finding, {}, {.verbose = true}),
              AllOf(HasSubstr("innocent"), HasSubstr("dst is")));
}

TEST(LogPath, Expands) {
  setenv("CUVET_TEST_RANK", "3", 1);
  EXPECT_EQ(ExpandLogPath("%q{CUVET_TEST_RANK}%q{CUVET_TEST_UNSET}-%p-%%p-%x%q{"),
            "3-" + std::to_string(getpid()) + "-%p-%x%q{");
}

TEST(RuleSet, HoldsEachRuleApartFromTheOthers) {
  RuleSet earlier;
  EXPECT_TRUE(earlier.empty());
  for (size_t index = 0; index < kRuleCount; ++index) {
    const auto rule = static_cast<Rule>(index);
    EXPECT_FALSE(earlier.Contains(rule)) << NameOf(rule);
    earlier = earlier | RuleSet{rule};
    EXPECT_TRUE(earlier.Contains(rule) && earlier.Contains(Rule{}) && !earlier.empty());
  }
}

TEST(Options, ABadSettingSparesTheOthers) {
  std::vector<std::string> problems;
  const Options options = ParseOptions(
      "leakcheck=1:log_file='a:b':error_exitcode=256:on_error=blok:disable=copy-overlap,doublefree:"
      "cupti=on",
      problems);
  EXPECT_EQ(options.log_file, "a:b");
  EXPECT_EQ(options.error_exitcode, 0);
  EXPECT_EQ(options.disable, RuleSet{Rule::kCopyOverlap});
  EXPECT_TRUE(options.cupti);
  EXPECT_THAT(problems,
              ElementsAre(HasSubstr("nearest is 'leak_check'"), HasSubstr("from 0 to 255"),
                          HasSubstr("nearest is 'block'"), HasSubstr("nearest is 'double-free'")));
}

bool Suppresses(std::string_view file, std::vector<std::string>& problems) {
  const LoggedFinding record = Overrun();
  Suppressions suppressions = Suppressions::Parse(BytesOf(file), "file", problems);
  return suppressions.Apply(record.rule, "", record.site);
}

TEST(Suppressions, AllConditionsOfALineMustMatch) {
  std::vector<std::string> problems;
  for (const char* file :
       {"rule=copy-*", "file=image.cu function=main", "file=src/*.cu", "library=app # why",
        "\xEF\xBB\xBFversion=1\r\n\r\n# it's known\r\nfunction=\"upl*\"\r\n"}) {
    EXPECT_TRUE(Suppresses(file, problems)) << file;
  }
  for (const char* file :
       {"", "# rule=*", "rule=copy-* function=other", "file=age.cu", "kernel=*"}) {
    EXPECT_FALSE(Suppresses(file, problems)) << file;
  }
  EXPECT_THAT(problems, IsEmpty());
}

TEST(Suppressions, ABadLineIsNamedAndSuppressesNothing) {
  std::vector<std::string> problems;
  EXPECT_FALSE(Suppresses("rule=* fucntion=main\nrule=copy-overlp\ncopy-overlap\nversion=2\nrule=*",
                          problems));
  EXPECT_FALSE(Suppresses(std::string_view("r\0u\0", 4), problems));
  EXPECT_THAT(problems,
              ElementsAre(HasSubstr("file:1: unknown key 'fucntion'"), HasSubstr("file:2: no rule"),
                          HasSubstr("file:3: "), HasSubstr("file:4: this cuvet reads version 1"),
                          HasSubstr("not UTF-8")));
}

}  // namespace
}  // namespace cuvet
