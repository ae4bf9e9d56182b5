#include "tools/report/group_table.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/text.h"
#include "tools/report/process_table.h"
#include "zlib.h"

namespace cuvet {
namespace {

// Generated code lies at another address in each process.
std::string RepeatKeyAcrossProcesses(const LoggedFinding& finding) {
  const auto key_at = [&](const CallSite& site) {
    return RepeatKey(finding.rule, finding.severity, finding.kernel, site);
  };
  const auto is_generated = [](const SourceFrame& frame) {
    return frame.library.empty() && frame.file.empty();
  };
  if (std::ranges::none_of(finding.site.stack, is_generated)) return key_at(finding.site);
  CallSite fixed = finding.site;
  for (SourceFrame& frame : fixed.stack) frame.offset = is_generated(frame) ? 0 : frame.offset;
  return key_at(fixed);
}

std::string KeyOf(const LoggedFinding& finding) {
  std::string key = RepeatKeyAcrossProcesses(finding);
  if (const SourceFrame* own = finding.site.OwnFrame()) {
    key += own->file;  // Two files may have one name.
  } else {
    // Without a frame of the user's, group by the message, minus its numbers and addresses.
    std::ranges::remove_copy_if(finding.Message(), std::back_inserter(key), absl::ascii_isxdigit);
  }
  if (!finding.device_stack.empty() && !finding.device_stack[0].file.empty()) {
    absl::StrAppend(&key, "\n", PlaceOf(finding.device_stack[0]));
  }
  return key;
}

// Holds nothing that differs between runs or checkouts, nor the line, which edits move.
std::string FingerprintOf(const LoggedFinding& finding) {
  const std::string text = absl::StrCat(finding.rule, "\n", finding.site.api, "\n", finding.kernel,
                                        "\n", finding.site.Routine());
  return absl::StrFormat("%08x",
                         crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

}  // namespace

void GroupTable::Add(LogRecord& record, uint32_t process) {
  auto& finding = std::get<LoggedFinding>(record.content);
  Precedence precedence = {finding.severity, finding.time.empty(), finding.time, ++records_};
  const auto [entry, is_new] = groups_.try_emplace(KeyOf(finding));
  Group& group = entry->second;
  ++group.count;
  if (record.rank) {
    group.ranks.insert(*record.rank);
  } else if (group.unranked.insert(process).second && group.first_unranked.empty()) {
    group.first_unranked = DescribeProcess(record.pid, record.host);
  }
  if (!is_new && precedence > group.precedence) return;

  if (!is_new) order_.erase(group.precedence);
  order_.emplace(precedence, &entry->first);
  group.precedence = std::move(precedence);
  group.first = std::move(finding);
  footprint_ -= group.footprint;
  footprint_ += group.footprint = record.footprint + sizeof(Group) + entry->first.size();
  while (footprint_ > budget_ && order_.size() > 1) DropLast();
}

void GroupTable::DropLast() {
  const auto last = std::prev(order_.end());
  const auto entry = groups_.find(*last->second);
  footprint_ -= entry->second.footprint;
  dropped_ += entry->second.count;
  order_.erase(last);
  groups_.erase(entry);
}

std::string GroupTable::WhereSeen(const Group& group, const std::vector<int64_t>& ranks) {
  std::string unranked = group.first_unranked;
  if (group.unranked.size() > 1) {
    absl::StrAppend(&unranked, " and ", Counted(group.unranked.size() - 1, "other"));
  }
  if (ranks.empty()) return unranked;
  return absl::StrCat(DescribeRanks(ranks), unranked.empty() ? "" : " and ", unranked);
}

std::vector<FindingGroup> GroupTable::Finish() {
  std::vector<FindingGroup> listed;
  listed.reserve(order_.size());
  absl::flat_hash_map<std::string, int> uses;
  for (const auto& [precedence, key] : std::exchange(order_, {})) {
    auto node = groups_.extract(*key);
    Group& group = node.mapped();
    std::string fingerprint = FingerprintOf(group.first);
    if (const int use = ++uses[fingerprint]; use > 1) absl::StrAppend(&fingerprint, "-", use);
    std::vector<int64_t> ranks(group.ranks.begin(), group.ranks.end());
    std::string where = WhereSeen(group, ranks);
    std::string occurrences =
        absl::StrCat(group.count == 1 ? "once" : Counted(group.count, "time"), " in ", where);
    listed.push_back({std::move(group.first), std::move(fingerprint), group.count, std::move(where),
                      std::move(ranks), /*fails=*/false, std::move(occurrences)});
  }
  return listed;
}

}  // namespace cuvet
