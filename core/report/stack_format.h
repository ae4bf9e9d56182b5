// The parts of a finding that a log and a report format alike: stacks, above all.
#ifndef CUVET_CORE_REPORT_STACK_FORMAT_H_
#define CUVET_CORE_REPORT_STACK_FORMAT_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/report/finding.h"
#include "core/report/json_writer.h"
#include "core/stack/call_site.h"

namespace cuvet {

inline constexpr size_t kFramesOfTheMistake = 16;
inline constexpr size_t kFramesOfHistory = 8;

// "16 bytes into 30,720 bytes"
std::string DescribePosition(uint64_t pointer, uint64_t base, uint64_t size);

// "the launch had grid (8, 1, 1), block (256, 1, 1), on the default stream"
std::string DescribeShape(const auto& launch) {
  std::string text = absl::StrCat("the launch had grid (", absl::StrJoin(launch.grid, ", "),
                                  "), block (", absl::StrJoin(launch.block, ", "), ")");
  if (launch.shared_bytes != 0) {
    absl::StrAppend(&text, ", ", Bytes(launch.shared_bytes), " of shared memory");
  }
  if (!launch.stream.empty()) absl::StrAppend(&text, ", on ", launch.stream);
  return text;
}

// Appends one line. Control characters are replaced, since names come from the program.
void AppendLine(std::string& out, std::string_view line);

// Appends the parts as one indented line, unless they are empty.
void AppendIndented(std::string& out, const auto&... parts) {
  if (const std::string line = absl::StrCat(parts...); !line.empty()) AppendLine(out, "  " + line);
}

// Shows at most `limit` rows. Consecutive frames of frameworks are folded into one row.
void AppendStack(std::string& out, const CallSite& site, size_t limit);

void AddFrames(JsonWriter& json, std::string_view key, std::span<const SourceFrame> stack);

// Adds "api" and "stack", and "thread" where the site names one.
void AddSite(JsonWriter& json, const CallSite& site);

// Adds "related", unless there are none.
void AddRelated(JsonWriter& json, std::span<const RelatedSite> related);

// Adds "launch", whose arguments' objects `add_members(json, argument)` fills.
void AddLaunch(JsonWriter& json, const auto& launch, const auto& add_members) {
  json.AddObject("launch", [&] {
    json.AddValues("grid", launch.grid);
    json.AddValues("block", launch.block);
    json.Add({{"shared_bytes", launch.shared_bytes}, {"stream", launch.stream}});
    json.AddObjects("arguments", launch.arguments,
                    [&](const auto& item) { add_members(json, item); });
  });
}

// Adds the first item as "allocation", and any more as "other_allocations".
void AddAllocations(JsonWriter& json, const auto& items, const auto& add_members) {
  const auto add = [&](const auto& item) { add_members(json, item); };
  if (!items.empty()) json.AddObject("allocation", [&] { add(items[0]); });
  if (items.size() > 1) json.AddObjects("other_allocations", std::span(items).subspan(1), add);
}

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_STACK_FORMAT_H_
