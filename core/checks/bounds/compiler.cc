#include "core/checks/bounds/compiler.h"

#include "absl/strings/str_cat.h"

namespace cuvet {

const ptx::CodeCache& PtxCompiler::Cache() {
  constexpr uint64_t kMostBytes = 1 << 30;
  std::call_once(opening_, [&] { cache_.emplace(ptx::CodeCache::DefaultFolder(), kMostBytes); });
  return *cache_;  // NOLINT(bugprone-unchecked-optional-access)
}

absl::StatusOr<BoundsDriver::Place> PtxCompiler::Load(std::span<const std::string> versions,
                                                      const ptx::AssemblerOptions& options,
                                                      const std::string& kernel, int device,
                                                      int local_bytes) {
  // A spill this small is mostly in the code that handles bad accesses, which seldom runs.
  constexpr int kHarmlessSpillBytes = 32;
  BoundsDriver::JitOptions jit = {options.optimization_level};
  if (options.load_cache == "ca") {
    jit.cache_mode = CU_JIT_CACHE_OPTION_CA;
  } else if (options.load_cache == "cg") {
    jit.cache_mode = CU_JIT_CACHE_OPTION_CG;
  } else if (!options.load_cache.empty()) {
    return absl::UnimplementedError(
        absl::StrCat("the driver cannot compile with its option -dlcm=", options.load_cache));
  }
  const std::string key =
      absl::StrCat(queries_.CudaVersion().value_or(0), " ", queries_.ArchitectureOf(device), " ",
                   options.optimization_level.value_or(-1), " ", options.load_cache, " ",
                   versions.size(), "\n", versions[0]);
  if (const std::optional<std::string> cubin = Cache().Find(key)) {
    if (const auto place = driver_.Load(*cubin, jit, kernel)) return *place;
  }
  for (const std::string& version : versions) {
    const std::optional<std::string> cubin = driver_.Compile(version, jit);
    const std::optional<BoundsDriver::Place> place =
        driver_.Load(cubin ? *cubin : version, jit, kernel);
    if (!place) continue;
    if (&version == &versions.back() ||
        driver_.Attribute(place->function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) <=
            local_bytes + kHarmlessSpillBytes) {
      if (cubin) Cache().Store(key, *cubin);
      return *place;
    }
    driver_.Unload(place->module, queries_.CurrentContext().value_or(nullptr));
  }
  return absl::InternalError("the driver could not compile or load its checked copy");
}

}  // namespace cuvet
