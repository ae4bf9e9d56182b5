// Gathers the same finding from many records, in bounded memory.
#ifndef CUVET_TOOLS_REPORT_GROUP_TABLE_H_
#define CUVET_TOOLS_REPORT_GROUP_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/node_hash_map.h"
#include "tools/report/log_record.h"
#include "tools/report/model.h"

namespace cuvet {

class GroupTable {
 public:
  // Past `budget` bytes, the groups that would be listed last are dropped.
  explicit GroupTable(size_t budget = 48 << 20) : budget_(budget) {}

  // Takes the finding out of `record`. `process` tells its process from the others.
  void Add(LogRecord& record, uint32_t process);

  // The most severe first, and then the earliest. Leaves `fails` false.
  std::vector<FindingGroup> Finish();

  // Records, not groups.
  uint64_t dropped() const { return dropped_; }

 private:
  // The severity, whether the time is unknown, the time, and the order of reading.
  using Precedence = std::tuple<Severity, bool, std::string, uint64_t>;

  struct Group {
    LoggedFinding first;
    Precedence precedence;
    size_t footprint = 0;
    uint64_t count = 0;
    absl::btree_set<int64_t> ranks;
    absl::btree_set<uint32_t> unranked;
    std::string first_unranked;
  };

  static std::string WhereSeen(const Group& group, const std::vector<int64_t>& ranks);
  void DropLast();

  size_t budget_;
  size_t footprint_ = 0;
  uint64_t records_ = 0;
  uint64_t dropped_ = 0;
  absl::node_hash_map<std::string, Group> groups_;
  std::map<Precedence, const std::string*> order_;
};

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_GROUP_TABLE_H_
