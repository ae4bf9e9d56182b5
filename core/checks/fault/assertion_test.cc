#include "core/checks/fault/assertion.h"

#include <string>

#include "gtest/gtest.h"

namespace cuvet {
namespace {

std::string AssertionAt(const std::string& place) {
  return place + ": block: [3,2,1], thread: [96,0,4] Assertion `i < n && \"a: [b]\"` failed.";
}

FailedAssertion ReadAssertionAt(const std::string& place) {
  AssertionReader reader;
  reader.Read(AssertionAt(place));
  return reader.assertions().at(0);
}

TEST(AssertionReader, ReadsAnAssertion) {
  const FailedAssertion assertion = ReadAssertionAt("/a:b/k.cu:163: operator()");
  EXPECT_EQ(assertion.place.file, "/a:b/k.cu");
  EXPECT_EQ(assertion.place.line, 163);
  EXPECT_EQ(assertion.place.function, "operator()");
  EXPECT_EQ(assertion.condition, "i < n && \"a: [b]\"");
  EXPECT_EQ(assertion.block, (Dim{3, 2, 1}));
  EXPECT_EQ(assertion.thread, (Dim{96, 0, 4}));
  EXPECT_EQ(ReadAssertionAt("k.cu:5").place.line, 5);
}

TEST(AssertionReader, NamesAnAssertionsFunctionAsAStackDoes) {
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

TEST(AssertionReader, KeepsEachDifferentAssertionOnce) {
  AssertionReader reader;
  reader.Read(AssertionAt("k.cu:5: f"));
  reader.Read(AssertionAt("k.cu:5: f"));
  EXPECT_EQ(reader.assertions().size(), 1U);
  reader.Read(AssertionAt("k.cu:6: g"));
  reader.Read(AssertionAt("k.cu:5: f"));
  EXPECT_EQ(reader.assertions().size(), 2U);
}

TEST(AssertionReader, IgnoresOtherLines) {
  AssertionReader reader;
  for (const char* line : {"", "[21:12:28.720][139663285237568][CUDA][E] Returning 719",
                           "k.cu:5: block: [0,0], thread: [0,0,0] Assertion `x` failed.",
                           "ERROR: CUDA coredump is unsupported"}) {
    reader.Read(line);
  }
  EXPECT_TRUE(reader.assertions().empty());
}

}  // namespace
}  // namespace cuvet
