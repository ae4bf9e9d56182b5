// The processes that wrote the logs, and whether all that each wrote is there.
#ifndef CUVET_TOOLS_REPORT_PROCESS_TABLE_H_
#define CUVET_TOOLS_REPORT_PROCESS_TABLE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "tools/report/log_record.h"
#include "tools/report/model.h"

namespace cuvet {

// "rank 3", "ranks 0–6, 9". `ranks` are sorted, without repeats.
std::string DescribeRanks(std::span<const int64_t> ranks);

// "process 4021 on node3"
std::string DescribeProcess(int64_t pid, std::string_view host);

struct Expectations {
  std::optional<int64_t> ranks;
  bool allows_unfinished = false;
};

class ProcessTable {
 public:
  // Returns a number that only this record's process has.
  uint32_t Add(const LogRecord& record, std::string_view log, uint64_t line);

  // Lists the processes, and says what is missing.
  void Finish(const Expectations& expected, MergedLogs& logs);

 private:
  // Containers and long jobs reuse process ids, and logs come in any order, so this counts the
  // records of all processes with one host, id and rank.
  struct Tally {
    bool IsFinished() const { return summaries != 0 && summaries >= starts; }
    bool HasLostFindings() const {
      return findings < findings_expected || errors < errors_expected;
    }

    uint32_t number = 0;
    uint32_t starts = 0;
    uint32_t summaries = 0;
    const std::string* log = nullptr;  // Of its last record.
    uint64_t line = 0;
    uint64_t calls = 0;
    uint64_t findings = 0;
    uint64_t findings_expected = 0;  // According to the summaries.
    uint64_t errors = 0;
    uint64_t errors_expected = 0;
  };
  using Key = std::tuple<const std::string*, int64_t, std::optional<int64_t>>;

  const std::string* Intern(std::string_view name);
  void MakeRoom();
  void FollowRank(const LogRecord& record);
  std::vector<int64_t> SeenRanks() const;
  void CheckRanks(std::optional<int64_t> expected, MergedLogs& logs) const;

  absl::node_hash_set<std::string> names_;
  absl::flat_hash_map<Key, Tally> tallies_;
  uint32_t next_number_ = 0;
  // By host and id.
  absl::flat_hash_map<std::pair<const std::string*, int64_t>, std::optional<int64_t>>
      rank_of_running_;
  absl::flat_hash_map<int64_t, uint32_t> processes_of_rank_;
  absl::btree_set<std::pair<int64_t, int64_t>> node_and_local_ranks_;
  int64_t world_size_ = 0;
  uint64_t process_count_ = 0;
  bool has_lost_track_ = false;
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_PROCESS_TABLE_H_
