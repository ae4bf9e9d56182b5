#include "core/stack/frameworks.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/loaded_objects.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

// A piece of a name or path, and the framework that it shows.
using Sign = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kCppLibrary = "the C++ library";

// By the start of the file's name, since conda or the system may keep them outside site-packages.
constexpr Sign kNvidiaLibraries[] = {
    {"libcublas", "cuBLAS"}, {"libcudnn", "cuDNN"},       {"libcufft", "cuFFT"},
    {"libcurand", "cuRAND"}, {"libcusolver", "cuSOLVER"}, {"libcusparse", "cuSPARSE"},
    {"libnccl", "NCCL"},     {"libnpp", "NPP"},           {"libcutensor", "cuTENSOR"},
    {"libnvjpeg", "nvJPEG"}, {"libnvinfer", "TensorRT"},  {"libnvshmem", "NVSHMEM"},
    {"libcufile", "cuFile"}};
constexpr Sign kOtherLibraries[] = {{"libffi", kStandardLibrary},
                                    {"libtorch", "torch"},
                                    {"libc10", "torch"},
                                    {"__triton_launcher", "triton"}};

// Templates are known by their headers' folder, or without debug information by their namespace.
constexpr Sign kTemplateFolders[] = {
    {"/include/thrust/", "Thrust"},  {"/include/cccl/thrust/", "Thrust"},
    {"/include/cub/", "CUB"},        {"/include/cccl/cub/", "CUB"},
    {"/include/cccl/", "libcu++"},   {"/include/cuda/std/", "libcu++"},
    {"/include/cuda/__", "libcu++"}, {"/include/cutlass/", "CUTLASS"},
    {"/include/cute/", "CUTLASS"},   {"/include/c++/", kCppLibrary}};
constexpr Sign kTemplateNamespaces[] = {{"thrust::", "Thrust"},     {"cub::", "CUB"},
                                        {"cuda::std::", "libcu++"}, {"cuda::__", "libcu++"},
                                        {"cutlass::", "CUTLASS"},   {"cute::", "CUTLASS"},
                                        {"std::", kCppLibrary},     {"__gnu_cxx::", kCppLibrary}};

constexpr Sign kOtherFolders[] = {{"/torchinductor_", "torch"},
                                  {"/.triton/", "triton"},
                                  {"/aten/src/ATen/", "torch"},
                                  {"/x86_64-linux/include/", "CUDA's headers"},
                                  {"/usr/local/cuda/include/", "CUDA's headers"},
                                  {"/lib/python3.", kStandardLibrary},
                                  {"/lib64/python3.", kStandardLibrary},
                                  {"<frozen ", kStandardLibrary},
                                  {"/usr/include/", "the C library"}};

std::string_view ByPrefix(std::string_view name, std::span<const Sign> signs) {
  const auto sign =
      std::ranges::find_if(signs, [&](const Sign& s) { return name.starts_with(s.first); });
  return sign != signs.end() ? sign->second : "";
}

std::string_view ByFolder(std::string_view path, std::span<const Sign> signs) {
  const auto sign =
      std::ranges::find_if(signs, [&](const Sign& s) { return absl::StrContains(path, s.first); });
  return sign != signs.end() ? sign->second : "";
}

std::string_view PackageAt(std::string_view path) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (const size_t at = path.rfind(folder); at != std::string_view::npos) {
      const std::string_view package = path.substr(at + folder.size());
      return package.substr(0, package.find_first_of("/.", 1));
    }
  }
  return "";
}

}  // namespace

std::string_view FrameworkOf(const SourceFrame& frame) {
  if (!frame.is_python && IsInterpreter(frame)) return kStandardLibrary;
  if (IsStartUp(frame)) return "the C library";
  if (IsInductorFile(frame.file)) return "torch";
  const std::string_view library = BaseName(frame.library);
  for (const std::string_view found :
       {ByPrefix(library, kNvidiaLibraries), PackageAt(frame.library),
        ByPrefix(library, kOtherLibraries), ByFolder(frame.library, kOtherFolders),
        ByFolder(frame.file, kTemplateFolders), ByPrefix(frame.function, kTemplateNamespaces),
        PackageAt(frame.file), ByFolder(frame.file, kOtherFolders)}) {
    if (!found.empty()) return found;
  }
  return "";
}

std::string_view FrameworkAt(Address address) {
  return FrameworkOf({.library = ObjectAt(address).value_or(LoadedObject()).path});
}

bool OnlyPassesCallsOn(const SourceFrame& frame) {
  // CUTLASS makes up placeholder arguments of its own.
  return frame.framework == kStandardLibrary || frame.framework == "CUDA's headers" ||
         (IsTemplateLibrary(frame.framework) && frame.framework != "CUTLASS") ||
         BaseName(frame.library).starts_with("_cffi_backend") ||
         absl::StrContains(frame.library, "/cuda/bindings/");
}

bool IsTemplateLibrary(std::string_view framework) {
  return std::ranges::count(kTemplateNamespaces, framework, &Sign::second) != 0;
}

bool RunsUsersKernels(std::string_view framework) {
  return IsTemplateLibrary(framework) ||
         IsOneOf(framework, {"triton", "cupy", "cupy_backends", "numba", "numba_cuda", "cuda",
                             "pycuda", "warp"});
}

bool IsArrayLibrary(std::string_view framework) {
  return RunsUsersKernels(framework) || IsOneOf(framework, {"torch", "functorch", "jax", "jaxlib",
                                                            "numpy", "cupyx", "tensorflow"});
}

bool IsNvidiaLibrary(std::string_view framework) {
  return std::ranges::count(kNvidiaLibraries, framework, &Sign::second) != 0;
}

bool IsInductorFile(std::string_view path) {
  // In any cache folder: "dt/cdtvn3...ial.py", a hash in a folder named after two of its letters.
  constexpr size_t kNameBytes = 55;
  const std::string_view name = BaseName(path);
  return name.size() == kNameBytes && name.starts_with('c') && name.ends_with(".py") &&
         path.size() > kNameBytes &&
         BaseName(path.substr(0, path.size() - kNameBytes - 1)) == name.substr(1, 2);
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

bool IsStartUp(const SourceFrame& frame) {
  return StartsWithAny(BaseName(frame.library), {"libc.so", "libc-", "libpthread", "libstdc++"});
}

}  // namespace cuvet
