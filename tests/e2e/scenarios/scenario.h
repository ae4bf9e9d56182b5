// A scenario is a few CUDA calls, declared together with what cuvet must say of them:
//
//   MISTAKE(FillPastEnd, .error = "fill-out-of-bounds", .says = {"1 byte past"}) {
//     BUG(cudaMemset(Device(1000), 0, fixed ? 1000 : 1001));
//   }
//
// It must give exactly that finding, at the line and in the call that BUG() marks. With `fixed`
// it is the near miss, which like a CORRECT() scenario must succeed and give no finding.
// Scenarios need not free what they allocate.
#ifndef CUVET_TESTS_E2E_SCENARIOS_SCENARIO_H_
#define CUVET_TESTS_E2E_SCENARIOS_SCENARIO_H_

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cerrno>

namespace cuvet::scenarios {

// What repair=1 must make of a mistake. All but kOff run under that option.
enum class Repair { kOff, kSucceeds, kDeclines, kBlocks };

struct Declaration {
  // The rule, under the severity that it must have.
  const char* error = nullptr;
  const char* warning = nullptr;
  const char* note = nullptr;
  // Regular expressions that the message, hint or kernel name must hold.
  const char* says[4] = {};
  // The rule of a warning that must come first.
  const char* foretold_by = "";
  const char* options = "";
  // The fake CUDA's settings, such as "DEVICES=2 PEER=0". A real GPU skips the scenario.
  const char* machine = "";
  // Whether the mistake may end the process or its context.
  bool fatal = false;
  // With kSucceeds, BUG() must succeed in both twins.
  Repair repair = Repair::kOff;
  // Whether to leave it out of the build whose static runtime only CUPTI watches.
  bool needs_wrappers = false;
};

using Body = void (*)(bool fixed);

bool Register(const char* file, const char* name, Body body, const Declaration& declaration);

// Ends the scenario as skipped, for a GPU that lacks something.
void SkipUnless(bool condition);

// The rest serves the macros below.
enum class Demand { kSuccess, kSuccessIfFixed, kNothing };
inline constexpr int kUntouchedErrno = EDOM;
int Record(const char* call, Demand demand, int result);
void MarkBug(const char* file, int line, const char* call);
void Verify(const char* claim, bool holds);

}  // namespace cuvet::scenarios

#define MISTAKE(name, ...)                                                \
  static void name(bool fixed);                                           \
  [[maybe_unused]] static const bool kHas##name =                         \
      ::cuvet::scenarios::Register(__FILE__, #name, name, {__VA_ARGS__}); \
  static void name([[maybe_unused]] bool fixed)
#define CORRECT(name, ...) MISTAKE(name, __VA_ARGS__)

#define CUVET_RECORD(demand, text, ...) \
  (errno = kUntouchedErrno, Record(text, Demand::demand, (__VA_ARGS__)))

// A runtime or driver call that must succeed, that may fail, and that makes the mistake. Each
// yields the call's result and clears the last error.
#define OK(...) CUVET_RECORD(kSuccess, #__VA_ARGS__, __VA_ARGS__)
#define TRY(...) CUVET_RECORD(kNothing, #__VA_ARGS__, __VA_ARGS__)
#define BUG(...)                              \
  (MarkBug(__FILE__, __LINE__, #__VA_ARGS__), \
   CUVET_RECORD(kSuccessIfFixed, #__VA_ARGS__, __VA_ARGS__))

// The same for Kernel<<<...>>>(...), which has no result of its own.
#define OK_LAUNCH(...) CUVET_RECORD(kSuccess, #__VA_ARGS__, __VA_ARGS__, cudaPeekAtLastError())
#define BUG_LAUNCH(...)                             \
  (MarkBug(__FILE__, __LINE__, "cudaLaunchKernel"), \
   CUVET_RECORD(kSuccessIfFixed, #__VA_ARGS__, __VA_ARGS__, cudaPeekAtLastError()))

#define VERIFY(...) Verify(#__VA_ARGS__, (__VA_ARGS__))

#endif  // CUVET_TESTS_E2E_SCENARIOS_SCENARIO_H_
