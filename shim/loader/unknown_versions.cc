#include "shim/loader/unknown_versions.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/report/reporter.h"
#include "shim/loader/cuda_api.h"
#include "shim/loader/entry_point.h"

namespace cuvet {
namespace {

struct VersionedName {
  std::string_view function;
  int version = 1;
};

// "cuMemcpyHtoD_v2_ptds" is version 2 of cuMemcpyHtoD.
VersionedName SplitVersion(std::string_view symbol) {
  if (!absl::ConsumeSuffix(&symbol, "_ptsz")) absl::ConsumeSuffix(&symbol, "_ptds");
  const size_t suffix = symbol.rfind("_v");
  int version = 0;
  if (suffix == std::string_view::npos || !absl::SimpleAtoi(symbol.substr(suffix + 2), &version)) {
    return {symbol};
  }
  return {symbol.substr(0, suffix), version};
}

// The newest version of a driver function that cuvet hooks, or null if it hooks none.
EntryPoint* NewestEntryOf(std::string_view function) {
  EntryPoint* newest = nullptr;
  int newest_version = 0;
  for (EntryPoint* entry : EntryPoints()) {
    if (entry->library != Library::kDriver || !entry->name.starts_with(function)) continue;
    const VersionedName known = SplitVersion(entry->name);
    if (known.function != function || known.version <= newest_version) continue;
    newest = entry;
    newest_version = known.version;
  }
  return newest;
}

void DisableDependentRules(std::string_view function) {
  EntryPoint* entry = NewestEntryOf(function);
  if (entry == nullptr) return;
  entry->has_unknown_successor = true;
  for (size_t rule = 0; rule < kRuleCount; ++rule) {
    if (entry->dependent_rules.Contains(static_cast<Rule>(rule))) unsupported_rules[rule] = true;
  }
}

}  // namespace

void NoteUnwrappedLookup(std::string_view name, int cuda_version) {
  if (cuda_version > CUDA_VERSION) DisableDependentRules(name);
}

bool IsUnknownVersion(std::string_view symbol) {
  if (!symbol.starts_with("cu")) return false;
  const auto [function, version] = SplitVersion(symbol);
  const EntryPoint* newest = version > 1 ? NewestEntryOf(function) : nullptr;
  return newest != nullptr && version > SplitVersion(newest->name).version;
}

void NoteUnknownVersion(std::string_view symbol) {
  DisableDependentRules(SplitVersion(symbol).function);
}

std::string DescribeUnknownVersions() {
  std::vector<std::string_view> functions;
  for (const EntryPoint* entry : EntryPoints()) {
    if (entry->has_unknown_successor) functions.push_back(SplitVersion(entry->name).function);
  }
  if (functions.empty()) return {};
  std::vector<std::string_view> rules;
  for (size_t rule = 0; rule < kRuleCount; ++rule) {
    if (IsRuleUnsupported(static_cast<Rule>(rule))) rules.push_back(kRuleNames[rule]);
  }
  return absl::StrCat("calls of ", absl::StrJoin(functions, ", "),
                      " in a version that is newer than this cuvet",
                      rules.empty() ? "" : ", and so these rules: ", absl::StrJoin(rules, ", "));
}

}  // namespace cuvet
