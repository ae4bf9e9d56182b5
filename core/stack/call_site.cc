#include "core/stack/call_site.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"
#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

// A static runtime is never this many frames deep, CUPTI's included.
constexpr size_t kDeepestRuntime = 12;

bool IsRuntimeApi(std::string_view function) {
  absl::ConsumePrefix(&function, "__");
  return absl::ConsumePrefix(&function, "cuda") && !function.empty() &&
         absl::ascii_isupper(function.front());
}

bool IsInsideCuda(const SourceFrame& frame) {
  return StartsWithAny(BaseName(frame.library),
                       {"libcuda.so", "libcudart", "libcupti", "libcuvet.so"}) ||
         StartsWithAny(frame.function, {"libcudart_static_", "__cudart", "cudart::"});
}

// What the CUDA headers and nvcc put between a call as written and the runtime.
bool IsGlue(const SourceFrame& frame, std::string_view kernel) {
  return StartsWithAny(frame.function, {"__device_stub_", "__wrapper__device_stub_",
                                        "__cudaLaunchKernel_helper"}) ||
         StartsWithAny(BaseName(frame.file), {"cuda_runtime.h", "device_functions.h"}) ||
         (!kernel.empty() && frame.function == kernel);
}

std::string_view AsWritten(std::string_view api) {
  if (api == "__cudaGetKernel") return "cudaLaunchKernel";  // The first half of <<<...>>>.
  absl::ConsumePrefix(&api, "__");
  if (!absl::ConsumeSuffix(&api, "_ptsz")) absl::ConsumeSuffix(&api, "_ptds");
  // cuda.h hides the driver's versions behind macros. A runtime's "_v2" is spelled out.
  if (!IsRuntimeApi(api)) api = api.substr(0, api.rfind("_v"));
  return api;
}

std::string RoutineOf(const SourceFrame& frame) {
  const std::string_view home = BaseName(frame.file.empty() ? frame.library : frame.file);
  if (home.empty()) return frame.function.empty() ? "??" : frame.function;
  return absl::StrCat(frame.function, frame.function.empty() ? "" : " ", home);
}

std::string DescribeSite(const CallSite& site, std::string (*name)(const SourceFrame&)) {
  const SourceFrame* own = site.OwnFrame();
  const SourceFrame* python = site.PythonLine();
  if (python == nullptr) return own != nullptr ? name(*own) : "an unknown place";
  if (!own->framework.empty() || own >= python) return name(*python);
  return absl::StrCat(name(*own), " from ", name(*python));
}

bool IsEvaluation(const SourceFrame& frame) {
  return frame.function.starts_with("_PyEval_EvalFrameDefault");
}

std::vector<SourceFrame> Interleave(std::vector<SourceFrame> native,
                                    std::span<const PythonFrame* const> python) {
  std::vector<SourceFrame> merged;
  const auto take_evaluation = [&] {
    while (!python.empty()) {
      const PythonFrame& frame = *python.front();
      python = python.subspan(1);
      merged.push_back({frame.function, frame.file, frame.line, "", 0, /*is_python=*/true});
      if (frame.was_called_from_c) break;
    }
  };
  // Without the interpreter's symbols, all of Python goes where the interpreter first appears.
  const bool has_symbols = std::ranges::any_of(native, IsEvaluation);
  for (SourceFrame& frame : native) {
    if (IsEvaluation(frame)) {
      take_evaluation();
    } else if (IsInterpreter(frame)) {
      while (!has_symbols && !python.empty()) take_evaluation();
    } else {
      merged.push_back(std::move(frame));
    }
  }
  while (!merged.empty() && IsStartUp(merged.back())) merged.pop_back();
  // The native stack may have been cut short.
  while (!python.empty()) take_evaluation();
  return merged;
}

}  // namespace

CallSite MakeCallSite(std::string_view api, std::vector<SourceFrame> stack,
                      std::string_view kernel) {
  CallSite site{.api = std::string(AsWritten(api))};
  size_t first = 0;
  for (size_t i = 0; i < std::min(stack.size(), kDeepestRuntime); ++i) {
    const SourceFrame& frame = stack[i];
    // The runtime has no debug information, so a function with some is the program's, whatever
    // its name.
    if (!frame.file.empty() && !IsInsideCuda(frame)) break;
    const bool is_entry = IsRuntimeApi(frame.function) &&
                          (!IsRuntimeApi(site.api) || AsWritten(frame.function) == site.api);
    if (is_entry || IsInsideCuda(frame)) first = i + 1;
    if (is_entry) {
      site.api = AsWritten(frame.function);
      break;
    }
  }
  while (first + 1 < stack.size() && IsGlue(stack[first], kernel)) ++first;
  const auto begin = stack.begin() + static_cast<ptrdiff_t>(first);
  auto end = std::ranges::find(begin, stack.end(), "main", &SourceFrame::function);
  if (end != stack.end()) ++end;
  site.stack.assign(std::make_move_iterator(begin), std::make_move_iterator(end));
  return site;
}

const SourceFrame* CallSite::PythonLine() const {
  auto line = std::ranges::find_if(
      stack, [](const SourceFrame& frame) { return frame.is_python && frame.framework.empty(); });
  if (line == stack.end()) line = std::ranges::find_if(stack, &SourceFrame::is_python);
  return line != stack.end() ? &*line : nullptr;
}

const SourceFrame* CallSite::OwnFrame() const {
  const auto own = std::ranges::find(stack, "", &SourceFrame::framework);
  return own != stack.end() ? &*own : stack.empty() ? nullptr : stack.data();
}

const SourceFrame* CallSite::ModelFrame() const {
  const SourceFrame* line = PythonLine();
  if (line == nullptr) return nullptr;
  for (const SourceFrame& frame : std::span(stack.data(), line)) {
    const bool is_model = !IsArrayLibrary(frame.framework) && frame.framework != kStandardLibrary;
    if (frame.is_python && (is_model || IsInductorFile(frame.file))) return &frame;
  }
  return nullptr;
}

std::vector<const SourceFrame*> CallSite::KeyFrames() const {
  std::set<const SourceFrame*> frames = {ModelFrame(), PythonLine()};
  const SourceFrame* own = OwnFrame();
  if (own != nullptr && (own->framework.empty() || PythonLine() == nullptr)) frames.insert(own);
  frames.erase(nullptr);
  return {frames.begin(), frames.end()};
}

const SourceFrame* CallSite::Caller() const {
  const auto caller = std::ranges::find_if_not(stack, OnlyPassesCallsOn);
  return caller != stack.end() ? &*caller : nullptr;
}

bool CallSite::IsMadeByLibrary() const {
  const SourceFrame* caller = Caller();
  return caller != nullptr &&
         (!caller->framework.empty() ||
          (caller->file.empty() && absl::StrContains(BaseName(caller->library), ".so")));
}

bool CallSite::LaunchesLibraryKernel() const {
  if (StartsWithAny(api, {"cublas", "cufft", "nccl"})) return true;
  const SourceFrame* caller = Caller();
  if (caller == nullptr || caller->framework.empty()) return false;
  // torch.compile launches its own kernels through Triton.
  const SourceFrame* model = ModelFrame();
  return !RunsUsersKernels(caller->framework) || (model != nullptr && IsInductorFile(model->file));
}

bool CallSite::IsByCachingAllocator() const {
  return std::ranges::any_of(stack, [](const SourceFrame& frame) {
    return StartsWithAny(BaseName(frame.library), {"libc10_cuda", "xla_cuda_plugin"}) ||
           absl::StrContains(frame.function, "cupy_4cuda_6memory_22SingleDeviceMemoryPool");
  });
}

std::vector<std::string> CallSite::InnerPlaces() const {
  std::vector<std::string> places = {Place(), Routine()};
  const SourceFrame* python = PythonLine();
  for (const SourceFrame& frame : stack) {
    for (const auto name : {PlaceOf, RoutineOf}) {
      places.push_back(name(frame));
      if (python != nullptr) places.push_back(absl::StrCat(name(frame), " from ", name(*python)));
    }
    if (&frame == OwnFrame()) break;
  }
  return places;
}

std::string_view BackwardNodeIn(std::span<const SourceFrame> frames) {
  for (const SourceFrame& frame : frames) {
    std::string_view name = frame.function;
    if (!absl::ConsumePrefix(&name, "torch::autograd::generated::")) continue;
    name = name.substr(0, name.find_first_of(":_"));
    if (absl::StrContains(name, "Backward")) return name;
  }
  return "";
}

std::string CallSite::Place() const { return DescribeSite(*this, PlaceOf); }

std::string CallSite::Routine() const { return DescribeSite(*this, RoutineOf); }

std::string CallSite::Identity() const {
  const SourceFrame* line = PythonLine();
  if (line == nullptr) return stack.empty() ? "" : absl::StrCat(Place(), PlaceOf(stack.front()));
  return absl::StrCat(Place(), PlaceOf(stack.front()), line->file,
                      PlaceOf(*std::ranges::find_if(stack, &SourceFrame::is_python)));
}

std::string CallSite::Library() const {
  if (stack.empty() || stack.front().library.empty()) return "an unknown library";
  return std::string(BaseName(stack.front().library));
}

std::string LocationOf(const SourceFrame& frame) {
  if (frame.is_python && frame.line == 0) return std::string(BaseName(frame.file));
  if (!frame.file.empty() || frame.is_python)
    return absl::StrCat(BaseName(frame.file), ":", frame.line);
  return absl::StrCat(BaseName(frame.library), frame.library.empty() ? "" : "+", Hex(frame.offset));
}

std::string PlaceOf(const SourceFrame& frame) {
  return absl::StrCat(frame.function, frame.function.empty() ? "" : " ", LocationOf(frame));
}

void MergePython(const Trace& trace, CallSite& site) {
  site.thread_id = trace.thread_id;
  site.thread_name = trace.thread_name;
  if (!trace.python.empty()) site.stack = Interleave(std::move(site.stack), trace.python);
  // Code that a framework generates and runs with exec has no file, and belongs to its caller.
  std::string_view callers_framework;
  for (SourceFrame& frame : site.stack | std::views::reverse) {
    const bool is_generated = frame.file == "<string>" || frame.file.starts_with("<eval_with_key>");
    frame.framework = is_generated ? callers_framework : FrameworkOf(frame);
    if (frame.is_python)
      callers_framework =
          frame.framework == kStandardLibrary ? std::string_view() : frame.framework;
  }
}

}  // namespace cuvet
