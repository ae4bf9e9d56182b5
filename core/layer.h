#ifndef CUVET_CORE_LAYER_H_
#define CUVET_CORE_LAYER_H_

#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "core/base/per_thread.h"
#include "core/base/thread_stack.h"
#include "core/checks/list.h"

// Within Layer: makes this call of a hook on each check that has an overload for it.
#define CUVET_EACH_CHECK(...)                                                                \
  EachCheck([&](auto& check) __attribute__((always_inline)) -> decltype(check.__VA_ARGS__) { \
    return check.__VA_ARGS__;                                                                \
  })

namespace cuvet {

// Takes each call through the state and the checks. core/checks/check.h describes their hooks.
class Layer {
 public:
  Layer(Options options, const Drivers& drivers, Host& host, Log& log);

  // Whether a call of the CUDA runtime is itself checked before it runs. For most, it is enough to
  // check the driver calls that they make, and to explain their failures.
  template <typename Op>
  static bool ChecksRuntimeCall(const Op& operation) {
    return MayBeHiddenFromDriver(operation) || operation.null_argument != nullptr;
  }

  // For each driver call, and for a runtime call if ChecksRuntimeCall says so.
  template <typename Op>
  [[gnu::always_inline]] Answer Before(const Op& operation, Call& call) {
    calls_.Count(call);
    if constexpr (kIsOneOf<Op, Copy, Fill>) {
      if (call.outermost().blocked_with != 0) return call.outermost().blocked_with;
    }
    state_.Resolve(operation, call);
    UsuallyEmpty found;
    Findings& findings = found.findings;
    if (const Answer answer = CUVET_EACH_CHECK(Validate(operation, call, findings))) [[unlikely]] {
      return answer;
    }
    if (!findings.empty()) [[unlikely]] {
      const Answer answer = sink_.Report(std::move(findings), call, /*can_block=*/true);
      if (answer) return answer;
    }
    if (call.level == Level::kRuntime || !call.is_driver_running) [[unlikely]] {
      return std::nullopt;
    }
    state_.Prepare(operation, call);
    const Answer answer = CUVET_EACH_CHECK(Intercept(operation, call));
    if (answer) [[unlikely]] {
      AfterAnswer(operation, call, *answer);
    } else if constexpr (kMayHoldDriver<Op>) {
      calls_.SetMayHoldDriver(true);
    }
    return answer;
  }

  // For a call that went through Before and got no answer, or a runtime call that has failed.
  template <typename Op>
  [[gnu::always_inline]] void After(const Op& operation, Call& call, Status status) {
    if constexpr (kMayHoldDriver<Op>) calls_.SetMayHoldDriver(false);
    state_.OnReturn(operation, call, status);
    CUVET_EACH_CHECK(OnReturn(operation, call, status));
    if (status != CUDA_SUCCESS) [[unlikely]] {
      return AfterFailure(operation, call, status);
    }
    if (call.level == Level::kRuntime) [[unlikely]] {
      return;
    }
    state_.Record(operation, call);
    CUVET_EACH_CHECK(Observe(operation, call));
  }

  void OnCrash(const Crash& crash, Call& call);
  // Returns whether a check watches that memory, and has made it accessible.
  bool OnHostAccess(const HostAccess& access, Call& call);
  // Returns how many calls so far have failed with the error of a fault that was already reported.
  uint64_t OnTestEnd();
  // For the stages before the last, which is Finish.
  void OnExit(ExitStage stage);
  // For an exit without those stages, and so without a summary.
  void OnImmediateExit(int exit_status, absl::FunctionRef<void()> before_finding);
  // Logs the summary. Returns the status with which the process should exit.
  int Finish(int exit_status);

  const Options& options() const { return options_; }
  State& state() { return state_; }
  TraceDepot& traces() { return state_.traces(); }
  Reporter& reporter() { return sink_.reporter(); }

 private:
  // A call that only waits lets go of the driver's lock meanwhile.
  template <typename Op>
  static constexpr bool kMayHoldDriver = !std::is_same_v<Op, Wait>;

  // Spares a correct call the vector's destructor, which lies on another page of code.
  union UsuallyEmpty {
    [[gnu::always_inline]] UsuallyEmpty() : findings() {}
    [[gnu::always_inline]] ~UsuallyEmpty() {
      if (findings.capacity() != 0) [[unlikely]] {
        std::destroy_at(&findings);
      }
    }

    Findings findings;
  };

  template <typename Check>
  static constexpr bool kIsOptional = requires { &Check::IsOn; };

  template <typename Check>
  static std::unique_ptr<Check> MakeIfOn(const CheckContext& context) {
    if constexpr (kIsOptional<Check>) {
      if (!Check::IsOn(context.options)) return nullptr;
    }
    return std::make_unique<Check>(context);
  }

  template <typename List>
  struct Running;
  template <typename... Check>
  struct Running<std::tuple<Check...>> {
    explicit Running(const CheckContext& context) : checks{MakeIfOn<Check>(context)...} {}

    std::tuple<std::unique_ptr<Check>...> checks;  // Null while off.
  };

  // Calls `hook` on each check that is on and that it accepts, until one answers.
  template <size_t kIndex = 0, typename Hook>
  [[gnu::always_inline]] Answer EachCheck(Hook hook) {
    if constexpr (kIndex == std::tuple_size_v<Checks>) {
      return std::nullopt;
    } else {
      auto* check = std::get<kIndex>(running_.checks).get();
      const bool is_on = !kIsOptional<std::tuple_element_t<kIndex, Checks>> ||
                         __builtin_expect(check != nullptr, false);
      if constexpr (requires { Answer(hook(*check)); }) {
        if (const Answer answer = is_on ? hook(*check) : std::nullopt) [[unlikely]] {
          return answer;
        }
      } else if constexpr (requires { hook(*check); }) {
        if (is_on) hook(*check);
      }
      return EachCheck<kIndex + 1>(hook);
    }
  }

  // Whether the runtime may keep something about this operation from the driver: by turning it into
  // other calls, or by refusing its cudaMemcpyKind.
  static bool MayBeHiddenFromDriver(const Operation&) { return false; }
  static bool MayBeHiddenFromDriver(const Allocate& allocate) { return allocate.slice_rows != 0; }
  static bool MayBeHiddenFromDriver(const Fill& fill) { return fill.has_pitch; }
  static bool MayBeHiddenFromDriver(const Copy& copy) {
    const bool to_host = copy.dst.label == Operand::Label::kHost;
    const bool from_host = copy.src.label == Operand::Label::kHost;
    return copy.has_pitch || copy.invalid_kind || (to_host && from_host) ||
           (to_host && copy.dst.form != Operand::Form::kPointer) ||
           (from_host && copy.src.form != Operand::Form::kPointer);
  }

  template <typename Op>
  [[gnu::noinline]] void AfterAnswer(const Op& operation, Call& call, Status status) {
    After(operation, call, status);
  }

  template <typename Op>
  [[gnu::noinline]] void AfterFailure(const Op& operation, Call& call, Status status) {
    calls_.Count(call);
    if (!NeedsExplaining(call, status)) return;
    WithLargeStack([&] {
      NoteFailure(operation, call, status);
      if (call.level == Level::kRuntime || !call.is_driver_running) state_.Resolve(operation, call);
      CUVET_EACH_CHECK(OnFailure(operation, call));
    });
  }

  static bool NeedsExplaining(Call& call, Status status);
  void NoteFailure(const Operation& operation, Call& call, Status status);
  Findings DryRun(const std::variant<Copy, Fill, Prefetch, Launch>& operation, const Call& call);
  bool OnFault(const KernelFault& fault);

  const Options options_;
  State state_;
  Sink sink_;
  CallCounts calls_;
  Running<Checks> running_;
  PerThread<std::string> driver_logs_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_LAYER_H_
