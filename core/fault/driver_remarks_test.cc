#include "core/fault/driver_remarks.h"

#include <string>
#include <vector>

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

TEST(DriverRemarks, NameAnAssertionsFunctionAsAStackDoes) {
  for (const auto& [signature, name] :
       {std::pair("Fill", "Fill"),
        {"void ns::Fill(int *)", "ns::Fill"},
        {"const int *Row<A, B>::operator[](int) const", "Row<A, B>::operator[]"},
        {"void <unnamed>::Fill(T *) [with T = Pair<void (*)(int)>]", "<unnamed>::Fill"}}) {
    EXPECT_EQ(ReadAssertionAt(std::string("k.cu:5: ") + signature).place.function, name);
  }
}

TEST(HaveSameBareName, IgnoresScopeAndTemplateArguments) {
  EXPECT_TRUE(HaveSameBareName("<unnamed>::Fill", "ns::Fill<Pair<int, 2> >"));
  EXPECT_FALSE(HaveSameBareName("Fill", "ReFill"));
  EXPECT_FALSE(HaveSameBareName("Fill", "Run<Fill>"));
  EXPECT_FALSE(HaveSameBareName("operator()", ""));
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

void ReadStack(const std::string& exception, DriverRemarks& remarks) {
  for (const std::string& line :
       std::vector<std::string>{"Detected an exception of type CUDBG_EXCEPTION_WARP_" + exception,
                                "Stack trace (lane masks: active 0x0000000F, valid 0x0000000F):",
                                "  #0\t0x7f02f77b0a70\t_Z1APi", "  #1\t0x7f46\t[Unknown]",
                                "SM 125/132 has finished state collection"}) {
    EXPECT_TRUE(remarks.Read("[21:12:29.460864] coredump: " + line));
  }
}

TEST(DriverRemarks, KeepTheLatestStack) {
  DriverRemarks remarks;
  ReadStack("ASSERT (12)", remarks);
  ReadStack("ILLEGAL_ADDRESS (14)", remarks);
  EXPECT_EQ(remarks.functions, (std::vector<std::string>{"_Z1APi", "[Unknown]"}));
  EXPECT_EQ(remarks.exception, dump::Exception::kIllegalAddress);
  EXPECT_FALSE(remarks.has_failed_assertion);
}

TEST(DriverRemarks, JoinAnAssertionOnlyToAnAssertionsStack) {
  DriverRemarks remarks;
  remarks.Read(AssertionAt("k.cu:5: f"));
  ReadStack("ILLEGAL_ADDRESS (14)", remarks);
  EXPECT_TRUE(remarks.FaultingFunctions().empty());
  ReadStack("ASSERT (12)", remarks);
  EXPECT_EQ(remarks.FaultingFunctions().size(), 2);
}

TEST(DriverRemarks, IgnoreOtherLines) {
  DriverRemarks remarks;
  for (const char* line : {"", "[21:12:28.720][139663285237568][CUDA][E] Returning 719",
                           "k.cu:5: block: [0,0], thread: [0,0,0] Assertion `x` failed.",
                           "ERROR: CUDA coredump is unsupported"}) {
    EXPECT_FALSE(remarks.Read(line)) << line;
  }
  EXPECT_FALSE(remarks.has_failed_assertion);
  EXPECT_TRUE(remarks.functions.empty());
}

}  // namespace
}  // namespace cuvet
