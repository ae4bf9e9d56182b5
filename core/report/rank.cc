// Finds a process's rank. Launchers can be nested, and a process then has the variables of each.
#include "core/report/rank.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/settings.h"

namespace cuvet {
namespace {

// Innermost first: in a tie, a launcher is assumed to have been started by those listed below it.
constexpr struct {
  const char* rank;
  const char* world_size;
} kLaunchers[] = {
    {"RANK", "WORLD_SIZE"},                            // torchrun
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},  // Open MPI
    {"PMI_RANK", "PMI_SIZE"},                          // MPICH, Intel MPI and MVAPICH
    {"PMIX_RANK", ""},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

struct Claim {
  const char* variable;  // A variable that the launcher sets anew for each process.
  Rank rank;
};

std::optional<uint32_t> NumberIn(const char* variable) {
  uint32_t number = 0;
  return absl::SimpleAtoi(Environment(variable), &number) ? std::optional(number) : std::nullopt;
}

// Lightning's launcher sets LOCAL_RANK, NODE_RANK and WORLD_SIZE but no RANK. torchrun sets all of
// those and LOCAL_WORLD_SIZE, and is left to kLaunchers.
std::optional<Rank> RankByNode() {
  const std::optional<uint32_t> local = NumberIn("LOCAL_RANK");
  const std::optional<uint32_t> node = NumberIn("NODE_RANK");
  const std::optional<uint32_t> world_size = NumberIn("WORLD_SIZE");
  const std::optional<uint32_t> per_node = NumberIn("LOCAL_WORLD_SIZE");
  if (!local || !node || !world_size || (per_node && NumberIn("RANK"))) return std::nullopt;
  Rank rank = {.world_size = world_size, .on_node = Rank::OnNode{*node, *local}};
  if (*node == 0 || per_node) rank.number = *node * per_node.value_or(0) + *local;
  return rank;
}

bool MayBeRankOf(uint32_t number, Rank::OnNode place) {
  if (place.node == 0 || number < place.local) return number == place.local;
  const uint32_t on_earlier_nodes = number - place.local;
  return on_earlier_nodes % place.node == 0 && on_earlier_nodes / place.node > place.local;
}

std::vector<Claim> ReadClaims() {
  const std::optional<Rank> by_node = RankByNode();
  std::vector<Claim> claims;
  bool has_same_job = false;  // A script may derive the node's variables from another launcher's.
  for (const auto& launcher : kLaunchers) {
    const Rank rank = {NumberIn(launcher.rank), NumberIn(launcher.world_size)};
    if (!rank.number) continue;
    // torchrun and Lightning both set WORLD_SIZE, so equal sizes prove nothing for RANK.
    const bool is_plain_rank = &launcher == kLaunchers;
    if (by_node && is_plain_rank && !MayBeRankOf(*rank.number, *by_node->on_node)) continue;
    has_same_job |= by_node && !is_plain_rank && rank.world_size == by_node->world_size;
    claims.push_back({launcher.rank, rank});
  }
  if (by_node && !has_same_job) claims.push_back({"LOCAL_RANK", *by_node});
  return claims;
}

// Returns the parent's process id, or zero if it cannot be read.
int ParentOf(int process) {
  std::ifstream status(absl::StrCat("/proc/", process, "/status"));
  int parent = 0;
  for (std::string word; status >> word;) {
    if (word == "PPid:" && status >> parent) break;
  }
  return parent;
}

bool StartedWith(int process, const std::string& setting) {
  std::ifstream environment(absl::StrCat("/proc/", process, "/environ"));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry == setting) return true;
  }
  return false;
}

// Counts the processes, from this one up its ancestors, that started with the variable's value.
int GenerationsWith(const char* variable) {
  const std::string setting = absl::StrCat(variable, "=", Environment(variable));
  int generations = 0;
  for (int process = getpid(); StartedWith(process, setting); process = ParentOf(process)) {
    ++generations;
  }
  return generations;
}

}  // namespace

std::optional<Rank> Rank::FromEnvironment() {
  const std::vector<Claim> claims = ReadClaims();
  if (claims.empty()) return std::nullopt;
  // The innermost launcher set its variable last. In a tie, it has the larger world size.
  const auto distance = [&](const Claim& claim) {
    return std::pair(GenerationsWith(claim.variable), -int64_t{claim.rank.world_size.value_or(0)});
  };
  return std::ranges::min(claims, {}, distance).rank;
}

}  // namespace cuvet
