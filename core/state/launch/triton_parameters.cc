#include "core/state/launch/triton_parameters.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "core/base/loaded_objects.h"
#include "core/base/mapped_file.h"
#include "core/base/settings.h"

namespace cuvet {
namespace {

// Triton adds up to two pointers to scratch memory.
constexpr size_t kMostAddedParameters = 2;

// Inductor sets TRITON_CACHE_DIR as it runs, so a kernel may be in the default cache nonetheless.
std::vector<std::string> TritonCaches() {
  const std::string home = Environment("TRITON_HOME");
  return {Environment("TRITON_CACHE_DIR"),
          (home.empty() ? Environment("HOME") : home) + "/.triton/cache"};
}

// Parses "tt.func public @add(%x: !tt.ptr<f32> {...} loc(...), %n: i32 loc(...)) ...".
std::vector<TritonParameter> ParseSignature(std::string_view ir) {
  const size_t start = ir.find("tt.func public @");
  if (start == std::string_view::npos) return {};
  const std::string_view rest = ir.substr(start);
  std::vector<std::string_view> pieces = absl::StrSplit(rest.substr(0, rest.find('\n')), '%');
  std::vector<TritonParameter> parameters;
  for (const std::string_view piece : std::span(pieces).subspan(1)) {
    const auto [name, type] = std::pair<std::string_view, std::string_view>(
        absl::StrSplit(piece, absl::MaxSplits(": ", 1)));
    parameters.push_back(
        {std::string(name), std::string(type.substr(0, type.find_first_of(" ,)")))});
  }
  return parameters;
}

bool FitsLayout(const std::vector<TritonParameter>& parameters,
                std::span<const KernelDescription::Parameter> layout) {
  const auto fits = [](const TritonParameter& parameter,
                       const KernelDescription::Parameter& place) {
    const bool is_wide = parameter.type.starts_with("!tt.ptr") || parameter.type.ends_with("64");
    return !parameter.type.starts_with("!tt.tensordesc") &&
           is_wide == (place.size == sizeof(Address));
  };
  return !parameters.empty() && layout.size() - parameters.size() <= kMostAddedParameters &&
         std::ranges::equal(parameters, layout.first(parameters.size()), fits);
}

}  // namespace

bool IsTritonLoaded() {
  return std::ranges::any_of(LoadedObjects(), [](const LoadedObject& object) {
    return BaseName(object.path).starts_with("libtriton");
  });
}

std::vector<TritonParameter> FindTritonParameters(
    const std::string& kernel, std::span<const KernelDescription::Parameter> layout) {
  std::vector<TritonParameter> found;
  for (const std::string& cache : TritonCaches()) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(cache, error), end; entry != end;
         entry.increment(error)) {
      std::vector<TritonParameter> parameters =
          ParseSignature(MappedFile((entry->path() / (kernel + ".ttir")).c_str()).bytes());
      if (!FitsLayout(parameters, layout)) continue;
      if (!found.empty() && !std::ranges::equal(found, parameters, {}, &TritonParameter::name,
                                                &TritonParameter::name))
        return {};
      // Versions for other types of element have the same names.
      for (size_t i = 0; i < found.size(); ++i) {
        if (found[i].type != parameters[i].type) parameters[i].type.clear();
      }
      found = std::move(parameters);
    }
  }
  return found;
}

}  // namespace cuvet
