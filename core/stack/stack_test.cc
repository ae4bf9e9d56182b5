#include <alloca.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

#include <array>
#include <csignal>
#include <cstring>
#include <functional>
#include <set>
#include <thread>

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

void ExpectAsLibgcc(TraceDepot& depot, Frame frame) {
  const Pcs whole = Reference(frame.pc, TraceDepot::kMaxDepth);
  EXPECT_EQ(depot.Capture("api", frame).pcs, whole);
  EXPECT_EQ(depot.Find(depot.Remember("api", frame)).pcs, whole);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(depot.Find(depot.Recognise("api", frame, 0, true)).pcs,
              Reference(frame.pc, TraceDepot::kRecognisedDepth));
  }
}

TEST(Unwinder, AgreesWithLibgccEachTime) {
  TraceDepot depot;
  const Visit compare = [&](Frame frame) { ExpectAsLibgcc(depot, frame); };
  for (const int depth : {0, 3, 3, 60}) {
    for (const size_t extra_bytes : {16, 4000, 16}) {
      // The same frames at the same addresses, which only a return address tells apart.
      Recurse(depth, extra_bytes, compare);
      Recurse(depth, extra_bytes, compare);
      Realigned(extra_bytes, compare);
    }
  }
}

TEST(Unwinder, PassesHugeFramesAndSignals) {
  static TraceDepot depot;
  static const Visit compare = [](Frame frame) { ExpectAsLibgcc(depot, frame); };
  Recurse(1, 600'000, compare);
#ifndef __SANITIZE_THREAD__  // It forbids allocating in a handler.
  std::signal(SIGUSR1, [](int) { Recurse(1, 16, compare); });
  std::raise(SIGUSR1);
#endif
}

// Code with no unwind table, which calls `visit` with the frame pointer that it is given, or for
// null its own. Returns the address that the call returns to.
[[gnu::noinline]] Address RunGenerated(const void* frame_pointer, const Visit& visit) {
  // push rbp; mov rbp, rsp; test rdx, rdx; cmovne rbp, rdx; call rsi; pop rbp; ret
  static constexpr uint8_t kCode[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x85, 0xd2, 0x48,
                                      0x0f, 0x45, 0xea, 0xff, 0xd6, 0x5d, 0xc3};
  // UBSan reads the bytes before a function.
  static void* const code =
      std::memcpy(static_cast<char*>(mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
                      16,
                  kCode, sizeof(kCode));
  using Generated = void(const Visit&, void (*)(const Visit&), const void*);
  reinterpret_cast<Generated*>(code)(visit, Leaf, frame_pointer);
  asm volatile("");
  return reinterpret_cast<Address>(code) + sizeof(kCode) - 2;
}

TEST(Unwinder, PassesGeneratedCodeByItsFramePointer) {
  TraceDepot depot;
  Leaf([&](Frame outside) {
    Pcs pcs;
    const Address generated = RunGenerated(nullptr, [&](Frame) {
      RunGenerated(nullptr, [&](Frame frame) { pcs = depot.Capture("api", frame).pcs; });
    });
    EXPECT_EQ(std::ranges::count(pcs, generated), 2);
    EXPECT_EQ(std::ranges::count(pcs, outside.pc), 1);
  });
}

void ExpectToStopAtGeneratedCode(const void* frame_pointer) {
  TraceDepot depot;
  Pcs pcs;
  const Address generated = RunGenerated(frame_pointer, [&](Frame frame) {
    pcs = depot.Find(depot.Recognise("api", frame, 0, true)).pcs;
  });
  EXPECT_EQ(pcs, Pcs{generated});
}

TEST(Unwinder, StopsAtGeneratedCodeWithAFalseFramePointer) {
  const Address data[] = {0x1234, 0x5678};
  ExpectToStopAtGeneratedCode(data);
  ExpectToStopAtGeneratedCode(reinterpret_cast<void*>(8));
  ExpectToStopAtGeneratedCode(reinterpret_cast<void*>(ThisThreadsStack().end));
}

TEST(Unwinder, ReadsNothingBeyondACoroutinesStack) {
  constexpr size_t kBytes = 256 << 10;
  static char* const stack = static_cast<char*>(
      mmap(nullptr, kBytes + kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(stack, kBytes, PROT_READ | PROT_WRITE), 0);
  ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = {.ss_sp = stack, .ss_size = kBytes};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, [] { ExpectToStopAtGeneratedCode(stack + kBytes); }, 0);
  ASSERT_EQ(swapcontext(&caller, &coroutine), 0);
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

// Calls `visit` at a depth that is the same for all `split`, through frames of other sizes.
[[gnu::noinline]] void Split(size_t split, size_t total, const Visit& visit) {
  void* volatile space = alloca(split);
  Recurse(0, total - split, visit);
  static_cast<void>(space);
}

template <int kPath>
[[gnu::noinline]] void Path(const Visit& visit) {
  Split(64 * (kPath + 1), 4096, visit);
  asm volatile("" : : "i"(kPath));
}

TEST(TraceDepot, KnowsManyPathsToOneFrameWithoutUnwinding) {
  constexpr auto kPaths = []<int... kPath>(std::integer_sequence<int, kPath...>) {
    return std::array{Path<kPath>...};
  }(std::make_integer_sequence<int, 4>());
  TraceDepot depot;
  std::vector<TraceId> ids;
  std::set<Address> depths;
  const Visit recognise = [&](Frame frame) {
    depths.insert(frame.sp);
    // After the first rounds, unwinding would get nowhere.
    if (ids.size() >= 2 * kPaths.size()) frame.fp = 0;
    ids.push_back(depot.Recognise("api", frame, 0, true));
  };
  while (ids.size() < 4 * kPaths.size()) kPaths[ids.size() % kPaths.size()](recognise);
  EXPECT_EQ(depths.size(), 1U);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), kPaths.size());
  for (size_t i = 0; i < ids.size(); ++i) EXPECT_EQ(ids[i], ids[i % kPaths.size()]) << i;
}

TEST(TraceDepot, StaysRightWhenItsTablesOverflow) {
  TraceDepot depot;
  const std::string names(5000, 'x');
  const auto work = [&] {
    Leaf([&](Frame frame) {
      for (size_t i = 0; i < 2 * names.size(); ++i) {
        const std::string_view api(names.data(), i % names.size() / 10);
        ASSERT_EQ(depot.Find(depot.Recognise(api, frame, i % names.size(), true)).api, api);
      }
    });
  };
  const std::jthread other(work);
  work();
}

int a_variable[7];

TEST(Symbolizer, NamesFunctionsAndVariables) {
  Symbolizer symbolizer;
  Recurse(0, 16, [&](Frame frame) {
    const LoadedObject program = LoadedObjects().front();
    const std::vector<SourceFrame> frames =
        symbolizer.Resolve({frame.pc, 0x1234}, std::array{&program});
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

std::vector<std::string> Functions(const CallSite& site) {
  std::vector<std::string> names(site.stack.size());
  std::ranges::transform(site.stack, names.begin(), &SourceFrame::function);
  return names;
}

TEST(MergePython, NeedsNoSymbolsOfTheInterpreter) {
  const PythonFrame forward{7, true, "forward", "/env/site-packages/torch/nn.py"};
  const PythonFrame train{3, true, "train", "/src/train.py"};
  CallSite site{.stack = {{"upload", "/src/ext.cu", 5, "/src/ext.so"},
                          {.library = "/usr/lib/libpython3.12.so.1.0"},
                          {.library = "/usr/bin/python3.12"},
                          {.library = "/usr/lib/libc.so.6"}}};
  MergePython({.python = {&forward, &train}}, site);
  EXPECT_EQ(Functions(site), (std::vector<std::string>{"upload", "forward", "train"}));
  EXPECT_EQ(site.stack[1].framework, "torch");
  EXPECT_EQ(site.Place(), "upload ext.cu:5 from train train.py:3");
}

TEST(MergePython, TellsAProgramFromThePythonLinkedIntoIt) {
  const PythonFrame script{1, true, "<module>", "<string>"};
  CallSite site;
  for (const char* function : {"PyPlot", "_PyEval_EvalFrameDefault", "PyRun_String", "main"}) {
    site.stack.push_back({.function = function, .library = "/bin/python_host"});
  }
  MergePython({.python = {&script}}, site);
  EXPECT_EQ(Functions(site), (std::vector<std::string>{"PyPlot", "<module>", "main"}));
}

}  // namespace
}  // namespace cuvet
