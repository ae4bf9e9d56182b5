#include <alloca.h>
#include <unwind.h>

#include <functional>

#include "core/stack/call_site.h"
#include "core/stack/trace.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

using Pcs = std::vector<Address>;
using Visit = std::function<void(Frame)>;

[[gnu::noinline]] void Leaf(const Visit& visit) {
  visit(CallerFrame());
  asm volatile("");
}

// Frames of both kinds: found from the stack pointer, and from the frame pointer.
[[gnu::noinline]] void Recurse(int depth, size_t extra_bytes, const Visit& visit) {
  void* volatile space = alloca(extra_bytes);
  depth == 0 ? Leaf(visit) : Recurse(depth - 1, extra_bytes, visit);
  static_cast<void>(space);
}

// GCC describes such a frame with a DWARF expression.
[[gnu::noinline]] void Realigned(size_t extra_bytes, const Visit& visit) {
  alignas(64) char aligned[64];
  void* volatile space[] = {aligned, alloca(extra_bytes)};
  Recurse(1, extra_bytes, visit);
  static_cast<void>(space);
}

// libgcc's own walk, from the frame that returns to `first`.
Pcs Reference(Address first, size_t depth) {
  Pcs pcs;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* out) {
        if (const Address pc = _Unwind_GetIP(context)) static_cast<Pcs*>(out)->push_back(pc);
        return _URC_NO_REASON;
      },
      &pcs);
  pcs.erase(pcs.begin(), std::ranges::find(pcs, first));
  pcs.resize(std::min(pcs.size(), depth));
  return pcs;
}

TEST(Unwinder, AgreesWithLibgccEachTime) {
  const TraceDepot depot;
  const Visit compare = [&](Frame frame) {
    EXPECT_EQ(depot.Capture("api", frame).pcs, Reference(frame.pc, TraceDepot::kMaxDepth));
    const auto recognised = depot.unwinder().Recognise(frame, 0);
    EXPECT_EQ(Pcs(recognised.begin(), recognised.end()),
              Reference(frame.pc, Unwinder::kRecognisedDepth));
  };
  for (const int depth : {0, 3, 3, 60}) {
    for (const size_t extra_bytes : {16, 4000, 16}) {
      // The same frames at the same addresses, which only a return address tells apart.
      Recurse(depth, extra_bytes, compare);
      Recurse(depth, extra_bytes, compare);
      Realigned(extra_bytes, compare);
    }
  }
}

TEST(Unwinder, StopsAtCodeWithoutATable) {
  const TraceDepot depot;
  Leaf([&](Frame frame) {
    frame.pc = 0x1234;
    EXPECT_EQ(depot.Capture("api", frame).pcs, Pcs{0x1234});
  });
}

TEST(TraceDepot, KeepsEachTraceOnce) {
  TraceDepot depot;
  std::vector<TraceId> ids;
  const Visit remember = [&](Frame frame) {
    for (const char* api : {"a", "a", "b"}) ids.push_back(depot.Remember(api, frame));
  };
  Leaf(remember);
  Leaf(remember);
  EXPECT_EQ(ids[0], ids[1]);
  EXPECT_NE(ids[0], ids[2]);
  EXPECT_NE(ids[0], ids[3]);
  EXPECT_EQ(depot.Find(ids[2]).api, "b");
}

TEST(TraceDepot, RecognisesAStackAgain) {
  TraceDepot depot;
  std::vector<TraceId> ids;
  const Visit recognise = [&](Frame frame) {
    for (int i = 0; i < 2; ++i) ids.push_back(depot.Recognise("a", frame, 0, true));
  };
  Leaf(recognise);
  Leaf(recognise);
  EXPECT_EQ(ids[0], ids[1]);
  EXPECT_NE(ids[0], ids[2]);
}

int a_variable[7];

TEST(Symbolizer, NamesFunctionsAndVariables) {
  Symbolizer symbolizer;
  Recurse(0, 16, [&](Frame frame) {
    const std::vector<SourceFrame> frames = symbolizer.Resolve({frame.pc, 0x1234});
    ASSERT_GE(frames.size(), 2U);
    EXPECT_TRUE(frames.front().function.ends_with("Recurse")) << frames.front().function;
    EXPECT_EQ(LocationOf(frames.back()), "0x1233");
  });
  const std::optional<Variable> variable =
      symbolizer.VariableAt(reinterpret_cast<Address>(&a_variable[2]));
  ASSERT_TRUE(variable);
  EXPECT_EQ(variable->address, reinterpret_cast<Address>(a_variable));
}

TEST(CallSite, StartsAtTheProgramAndTakesAStaticRuntimesName) {
  const CallSite site = MakeCallSite("cuLaunchKernel_ptsz",
                                     {{"libcudart_static_0a"},
                                      {"__cudaLaunchKernel_ptsz"},
                                      {"__device_stub__Z4FillPi", "stub.c", 1},
                                      {"Fill", "a.cu", 2},
                                      {"main", "/src/a.cu", 9},
                                      {"_start"}},
                                     "Fill");
  EXPECT_EQ(site.api, "cudaLaunchKernel");
  EXPECT_EQ(site.stack.size(), 1U);
  EXPECT_EQ(site.Place(), "main a.cu:9");
}

TEST(CallSite, KeepsAFunctionOfTheProgramThatIsNamedLikeTheRuntimes) {
  const CallSite debug = MakeCallSite("cuMemAlloc_v2", {{"cudaSafeMalloc", "a.cu", 3}, {"main"}});
  EXPECT_EQ(debug.api, "cuMemAlloc");
  EXPECT_EQ(debug.stack.size(), 2U);
  const CallSite release = MakeCallSite("cudaMalloc", {{"cudaSafeMalloc"}, {"main"}});
  EXPECT_EQ(release.api, "cudaMalloc");
  EXPECT_EQ(release.stack.size(), 2U);
}

}  // namespace
}  // namespace cuvet
