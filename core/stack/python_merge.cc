#include "core/stack/python_merge.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <string_view>

#include "core/stack/frameworks.h"

namespace cuvet {
namespace {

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
