#include "core/fault/driver_remarks.h"

#include <string>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

std::string AssertionAt(const std::string& place) {
  return place + ": block: [3,2,1], thread: [96,0,4] Assertion `i < n && \"a: [b]\"` failed.";
}

FailedAssertion ReadAssertionAt(const std::string& place) {
  DriverRemarks remarks;
  EXPECT_FALSE(remarks.Read(AssertionAt(place)));
  EXPECT_TRUE(remarks.assertion) << place;
  return remarks.assertion.value_or(FailedAssertion());
}

TEST(DriverRemarks, ReadAnAssertion) {
  const FailedAssertion assertion = ReadAssertionAt("/a:b/k.cu:163: operator()");
  EXPECT_EQ(assertion.place.file, "/a:b/k.cu");
  EXPECT_EQ(assertion.place.line, 163);
  EXPECT_EQ(assertion.place.function, "operator()");
  EXPECT_EQ(assertion.condition, "i < n && \"a: [b]\"");
  EXPECT_EQ(assertion.thread.block, (Dim{3, 2, 1}));
  EXPECT_EQ(assertion.thread.thread, (Dim{96, 0, 4}));
  EXPECT_EQ(ReadAssertionAt("k.cu:5").place.line, 5);
}

TEST(DriverRemarks, MatchAnAssertionToAFunctionByItsBareName) {
  for (const std::string function :
       {"Fill", "void Fill(int *)", "void <unnamed>::Fill(T *) [with T = Pair<void (*)(int)>]"}) {
    const FailedAssertion assertion = ReadAssertionAt("k.cu:5: " + function);
    EXPECT_TRUE(assertion.IsIn("Fill")) << function;
    EXPECT_TRUE(assertion.IsIn("ns::Fill<Pair<int, 2> >")) << function;
    EXPECT_FALSE(assertion.IsIn("ReFill")) << function;
    EXPECT_FALSE(assertion.IsIn("Run<Fill>")) << function;
  }
  EXPECT_FALSE(ReadAssertionAt("k.cu:5: operator()").IsIn(""));
}

TEST(DriverRemarks, KeepNoneOfDifferentAssertions) {
  DriverRemarks remarks;
  remarks.Read(AssertionAt("k.cu:5: f"));
  remarks.Read(AssertionAt("k.cu:5: f"));
  EXPECT_TRUE(remarks.assertion);
  remarks.Read(AssertionAt("k.cu:6: g"));
  remarks.Read(AssertionAt("k.cu:5: f"));
  EXPECT_FALSE(remarks.assertion);
  EXPECT_TRUE(remarks.has_failed_assertion);
}

TEST(DriverRemarks, FindTheBottomOfTheStack) {
  DriverRemarks remarks;
  for (const std::string line : {"Stack trace (lane masks: active 0x0000000F, valid 0x0000000F):",
                                 "  #0\t0x7f02f77b0a70\t_Z5Checki", "  #1\t0x7f02f77b0b00\t_Z1APi",
                                 "SM 125/132 has finished state collection"}) {
    EXPECT_TRUE(remarks.Read("[21:12:29.460864] coredump: " + line));
  }
  EXPECT_EQ(remarks.outermost_function, "_Z1APi");
  EXPECT_FALSE(remarks.has_failed_assertion);
}

TEST(DriverRemarks, IgnoreOtherLines) {
  DriverRemarks remarks;
  for (const char* line : {"", "[21:12:28.720][139663285237568][CUDA][E] Returning 719",
                           "k.cu:5: block: [0,0], thread: [0,0,0] Assertion `x` failed.",
                           "ERROR: CUDA coredump is unsupported"}) {
    EXPECT_FALSE(remarks.Read(line)) << line;
  }
  EXPECT_FALSE(remarks.has_failed_assertion);
  EXPECT_EQ(remarks.outermost_function, "");
}

}  // namespace
}  // namespace cuvet
