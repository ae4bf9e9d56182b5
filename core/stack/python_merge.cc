#include "core/stack/python_merge.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace cuvet {
namespace {

// Frameworks' libraries that conda or the system may keep outside site-packages.
constexpr std::pair<std::string_view, std::string_view> kFrameworkLibraries[] = {
    {"libffi", kStandardLibrary}, {"libtorch", "torch"},       {"libc10", "torch"},
    {"libcublas", "cuBLAS"},      {"libcudnn", "cuDNN"},       {"libcufft", "cuFFT"},
    {"libcurand", "cuRAND"},      {"libcusolver", "cuSOLVER"}, {"libcusparse", "cuSPARSE"},
    {"libnccl", "NCCL"},
};

// Where frameworks write the code that they generate.
constexpr std::pair<std::string_view, std::string_view> kFrameworkFolders[] = {
    {"/torchinductor_", "torch"},
    {"/.triton/", "triton"},
};

// The framework that `path` belongs to. Empty for the user's own file or library.
std::string_view FrameworkAt(std::string_view path) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const size_t at = path.rfind(folder); at != std::string_view::npos) {
      const std::string_view package = path.substr(at + folder.size());
      return package.substr(0, package.find_first_of("/.", 1));
    }
  }
  for (const auto& [prefix, name] : kFrameworkLibraries) {
    if (BaseName(path).starts_with(prefix) && !path.ends_with(".py")) return name;
  }
  for (const auto& [folder, name] : kFrameworkFolders) {
    if (absl::StrContains(path, folder)) return name;
  }
  const bool is_standard = path.starts_with("<frozen ") ||
                           absl::StrContains(path, "/lib/python3.") ||
                           absl::StrContains(path, "/lib64/python3.");
  return is_standard ? kStandardLibrary : "";
}

bool IsInterpreter(const SourceFrame& frame) {
  // Where Python is linked into the program, only function names tell the two apart.
  std::string_view function = frame.function;
  absl::ConsumePrefix(&function, "_");
  if (absl::ConsumePrefix(&function, "Py") && absl::StrContains(function, '_') &&
      !absl::StrContains(function, ':') && frame.library.find(".so") == std::string::npos) {
    return true;
  }
  std::string_view file = BaseName(frame.library);
  if (!absl::ConsumePrefix(&file, "lib")) absl::ConsumePrefix(&file, "platform-");
  return absl::ConsumePrefix(&file, "python") && (file.empty() || absl::ascii_isdigit(file[0]));
}

bool IsEvaluation(const SourceFrame& frame) {
  return frame.function.starts_with("_PyEval_EvalFrameDefault");
}

// Whether the frame is in a system library that starts processes or threads.
bool IsStartUp(const SourceFrame& frame) {
  const std::string_view file = BaseName(frame.library);
  return file.starts_with("libc.so") || file.starts_with("libc-") ||
         file.starts_with("libpthread") || file.starts_with("libstdc++");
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
  if (trace.python.empty() && trace.thread_id == 0 && trace.thread_name.empty()) return;
  site.thread_id = trace.thread_id;
  site.thread_name = trace.thread_name;
  if (!trace.python.empty()) site.stack = Interleave(std::move(site.stack), trace.python);
  for (SourceFrame& frame : site.stack) {
    frame.framework = IsInterpreter(frame) && !frame.is_python ? kStandardLibrary
                      : IsStartUp(frame)
                          ? "the C library"
                          : FrameworkAt(frame.is_python ? frame.file : frame.library);
  }
}

}  // namespace cuvet
