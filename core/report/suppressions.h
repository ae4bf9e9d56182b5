#ifndef CUVET_CORE_REPORT_SUPPRESSIONS_H_
#define CUVET_CORE_REPORT_SUPPRESSIONS_H_

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/line_reader.h"
#include "core/report/finding.h"
#include "core/stack/call_site.h"

namespace cuvet {

// Findings that the user has asked not to see. The format is in docs/suppressions.md.
class Suppressions {
 public:
  static constexpr size_t kLongestLine = 64 << 10;
  static constexpr size_t kLargestFile = 16 << 20;
  static constexpr size_t kMostEntries = 50'000;

  enum class Key : uint8_t { kRule, kKernel, kFunction, kFile, kLibrary, kApi, kAt };

  struct Condition {
    Key key = Key::kRule;
    std::string glob;
  };

  struct Entry {
    std::vector<Condition> conditions;
    std::string text;  // The same however the line was spaced, quoted or commented.
    uint64_t line = 0;
    std::string unknown_rule;  // The problem, for an entry that UnknownRules::kKeep let in.
    uint64_t most_sites = 0;   // Zero for any number.
    std::set<std::string> sites;
    bool is_used = false;
    bool is_used_by_process = false;  // According to a log's summary; see MarkUsed.
    bool is_outgrown = false;         // A finding was reported because of `most_sites`.

    // Whether a condition looks at the whole stack, which may differ for one call site.
    bool MatchesAnyFrame() const;
  };

  // A log may come from a later release, with rules that this one lacks.
  enum class UnknownRules : uint8_t { kRefuse, kKeep };

  // A bad line adds to `problems` and suppresses nothing; the others still apply. A file that
  // cannot be read to its end suppresses nothing.
  static Suppressions Parse(ByteSource source, std::string_view file_name,
                            std::vector<std::string>& problems,
                            UnknownRules unknown_rules = UnknownRules::kRefuse);
  static Suppressions Load(const std::string& path, std::vector<std::string>& problems,
                           UnknownRules unknown_rules = UnknownRules::kRefuse);

  // The line that holds these conditions.
  static std::string TextOf(std::span<const Condition> conditions);

  // Returns whether such a finding is suppressed, and notes that in the entries.
  bool Apply(std::string_view rule, std::string_view kernel, const CallSite& site);
  // Records that a log's summary lists the entry with this text as used.
  void MarkUsed(std::string_view text);

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_SUPPRESSIONS_H_
