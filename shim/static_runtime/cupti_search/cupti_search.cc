#include "shim/static_runtime/cupti_search/cupti_search.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "core/base/loaded_objects.h"

namespace cuvet {

std::vector<std::string> CuptiCandidates(const std::string& neighbour) {
  std::vector<std::string> candidates;
  std::vector<std::string> folders;
  std::vector<LoadedObject> objects = LoadedObjects();
  objects.push_back({.path = neighbour});
  for (const LoadedObject& object : objects) {
    if (BaseName(object.path).starts_with("libcupti")) candidates.push_back(object.path);
    constexpr std::string_view kPythonPackages = "-packages/";
    if (const size_t at = object.path.find(kPythonPackages); at != std::string::npos) {
      for (const char* wheel : {"nvidia/cu13/lib/", "nvidia/cuda_cupti/lib/"}) {
        const std::string folder = object.path.substr(0, at + kPythonPackages.size()) + wheel;
        if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
      }
    }
  }
  folders.emplace_back();  // The loader's default search path.
  for (const char* toolkit : {std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                              std::getenv("CONDA_PREFIX"), const_cast<char*>("/usr/local/cuda")}) {
    if (toolkit == nullptr) continue;
    for (const char* lib : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      folders.push_back(std::string(toolkit) + lib);
    }
  }
  for (const std::string& folder : folders) {
    for (const char* name : {"libcupti.so.13", "libcupti.so.12"})
      candidates.push_back(folder + name);
  }
  return candidates;
}

}  // namespace cuvet
