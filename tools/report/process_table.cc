#include "tools/report/process_table.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

constexpr size_t kMostProcesses = 100'000;
constexpr size_t kMostNamedProcesses = 1000;

// Appends the first sentences, and then one that counts the rest.
void AppendCapped(std::vector<std::string> sentences, std::string_view rest,
                  std::vector<std::string>& to) {
  const size_t named = std::min(sentences.size(), kMostNamedProcesses);
  for (size_t i = 0; i < named; ++i) to.push_back(std::move(sentences[i]));
  if (named < sentences.size()) to.push_back(absl::StrCat(Grouped(sentences.size() - named), rest));
}

struct RankRange {
  int64_t first = 0;
  int64_t last = 0;
};

// `ranks` are sorted, without repeats.
std::vector<RankRange> MissingRanks(std::span<const int64_t> ranks, int64_t world_size) {
  std::vector<RankRange> missing;
  int64_t next = 0;
  for (const int64_t rank : ranks) {
    if (rank >= world_size) break;
    if (rank > next) missing.push_back({next, rank - 1});
    next = rank + 1;
  }
  if (next < world_size) missing.push_back({next, world_size - 1});
  return missing;
}

std::string DescribeRanges(std::span<const RankRange> ranges) {
  const auto append = [](std::string* out, const RankRange& range) {
    absl::StrAppend(out, range.first);
    if (range.last != range.first) absl::StrAppend(out, "–", range.last);
  };
  const bool is_one = ranges.size() == 1 && ranges[0].first == ranges[0].last;
  return absl::StrCat(is_one ? "rank " : "ranks ", absl::StrJoin(ranges, ", ", append));
}

}  // namespace

std::string DescribeRanks(std::span<const int64_t> ranks) {
  std::vector<RankRange> ranges;
  for (const int64_t rank : ranks) {
    if (ranges.empty() || ranges.back().last + 1 != rank) ranges.push_back({rank, rank});
    ranges.back().last = rank;
  }
  return DescribeRanges(ranges);
}

std::string DescribeProcess(int64_t pid, std::string_view host) {
  return absl::StrCat("process ", pid, host.empty() ? "" : " on ", host);
}

const std::string* ProcessTable::Intern(std::string_view name) {
  const auto known = names_.find(name);
  return known != names_.end() ? &*known : &*names_.emplace(name).first;
}

// Forgets the processes whose logs are complete; they stay counted. If that frees too little, it
// forgets all, and the report fails.
void ProcessTable::MakeRoom() {
  absl::erase_if(tallies_, [](const auto& entry) {
    return entry.second.IsFinished() && !entry.second.HasLostFindings();
  });
  if (tallies_.size() < kMostProcesses * 9 / 10) return;
  has_lost_track_ = true;
  tallies_.clear();
  rank_of_running_.clear();
}

// A process's rank may appear or change after its start record. Its tally then moves to that rank.
void ProcessTable::FollowRank(const LogRecord& record) {
  const std::pair process(Intern(record.host), record.pid);
  if (std::holds_alternative<Start>(record.content)) rank_of_running_[process] = record.rank;
  const auto running = rank_of_running_.find(process);
  if (running == rank_of_running_.end()) return;
  const Key key = {process.first, record.pid, record.rank};
  if (running->second != record.rank && !tallies_.contains(key)) {
    const std::optional<int64_t> earlier = std::exchange(running->second, record.rank);
    if (const auto tally = tallies_.extract({process.first, record.pid, earlier})) {
      tallies_[key] = tally.mapped();
      if (earlier && --processes_of_rank_[*earlier] == 0) processes_of_rank_.erase(*earlier);
      if (record.rank) ++processes_of_rank_[*record.rank];
    }
  }
  if (std::holds_alternative<Summary>(record.content)) rank_of_running_.erase(running);
}

uint32_t ProcessTable::Add(const LogRecord& record, std::string_view log, uint64_t line) {
  if (tallies_.size() >= kMostProcesses) MakeRoom();
  FollowRank(record);
  const auto [entry, is_new] = tallies_.try_emplace({Intern(record.host), record.pid, record.rank});
  Tally& tally = entry->second;
  if (is_new) {
    tally.number = next_number_++;
    if (record.rank) ++processes_of_rank_[*record.rank];
  }
  if (record.node_rank && record.local_rank) {
    node_and_local_ranks_.emplace(*record.node_rank, *record.local_rank);
  }
  world_size_ = std::max(world_size_, record.world_size.value_or(0));
  if (tally.log == nullptr || *tally.log != log) tally.log = Intern(log);
  tally.line = line;

  const uint32_t known = is_new ? 0 : std::max({1U, tally.starts, tally.summaries});
  if (std::holds_alternative<Start>(record.content)) ++tally.starts;
  if (const auto* finding = std::get_if<LoggedFinding>(&record.content)) {
    ++tally.findings;
    tally.errors += finding->severity == Severity::kError ? 1 : 0;
  }
  if (const auto* summary = std::get_if<Summary>(&record.content)) {
    ++tally.summaries;
    tally.calls += summary->calls;
    // The print limit never holds back the first error.
    tally.errors_expected += summary->errors != 0 ? 1 : 0;
    const uint64_t found = summary->errors + summary->warnings + summary->notes;
    tally.findings_expected += summary->not_printed ? found - std::min(found, *summary->not_printed)
                                                    : std::min<uint64_t>(found, 1);
  }
  process_count_ += std::max({1U, tally.starts, tally.summaries}) - known;
  return tally.number;
}

// Ranks given as node and local rank are numbered here: only all logs show the processes per node.
std::vector<int64_t> ProcessTable::SeenRanks() const {
  int64_t per_node = 0;
  for (const auto& [node, local] : node_and_local_ranks_) per_node = std::max(per_node, local + 1);
  absl::btree_set<int64_t> ranks;
  for (const auto& [rank, count] : processes_of_rank_) ranks.insert(rank);
  for (const auto& [node, local] : node_and_local_ranks_) ranks.insert(node * per_node + local);
  return {ranks.begin(), ranks.end()};
}

void ProcessTable::CheckRanks(std::optional<int64_t> expected, MergedLogs& logs) const {
  const std::vector<int64_t> seen = SeenRanks();
  const int64_t size = expected.value_or(world_size_);
  if (const std::vector<RankRange> missing = MissingRanks(seen, size); !missing.empty()) {
    (expected ? logs.problems : logs.remarks)
        .push_back(absl::StrCat("no record came from ", DescribeRanges(missing), " of the ", size,
                                expected ? " expected" : " that the launcher started"));
  }
  const auto extra = std::ranges::lower_bound(seen, size);
  if (expected && extra != seen.end()) {
    logs.remarks.push_back(absl::StrCat("records also came from ",
                                        DescribeRanks({extra, seen.end()}), ", beyond the ", size,
                                        " expected"));
  }
}

void ProcessTable::Finish(const Expectations& expected, MergedLogs& logs) {
  std::vector<const std::pair<const Key, Tally>*> entries;
  entries.reserve(tallies_.size());
  for (const auto& entry : tallies_) entries.push_back(&entry);
  std::ranges::sort(entries, {}, [](const auto* entry) {
    const auto& [host, pid, rank] = entry->first;
    return std::tie(rank, *host, pid);
  });
  std::vector<std::string> unfinished;
  std::vector<std::string> incomplete;
  logs.processes.reserve(entries.size());
  for (const auto* entry : entries) {
    const auto& [host, pid, rank] = entry->first;
    const Tally& tally = entry->second;
    logs.processes.push_back({*tally.log, *host, pid, rank, tally.IsFinished(), tally.calls});
    if (tally.IsFinished() && !tally.HasLostFindings()) continue;
    const std::string who =
        absl::StrCat(*tally.log, ":", tally.line, ": ", DescribeProcess(pid, *host),
                     rank ? absl::StrCat(" (rank ", *rank, ")") : "");
    if (!tally.IsFinished()) {
      unfinished.push_back(who +
                           " ended without a summary: it was killed, ended by _exit or exec, "
                           "or still runs, or its log is cut short");
    }
    if (tally.HasLostFindings()) {
      incomplete.push_back(
          absl::StrCat(who, " counted findings in its summary that are not in the logs"));
    }
  }
  logs.is_damaged |= !incomplete.empty();
  AppendCapped(std::move(incomplete), " more processes have findings missing", logs.problems);
  std::vector<std::string>& ending = expected.allows_unfinished ? logs.remarks : logs.problems;
  AppendCapped(std::move(unfinished), " more processes ended without a summary", ending);
  if (has_lost_track_) {
    logs.problems.push_back(absl::StrCat("about ", Grouped(kMostProcesses),
                                         " processes or more "
                                         "lack a summary or findings, too many to list"));
  }
  CheckRanks(expected.ranks, logs);
  logs.process_count = process_count_;
}

}  // namespace cuvet
