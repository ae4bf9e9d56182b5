// The parts of a finding that a log and a report format alike: stacks, above all.
#ifndef CUVET_CORE_REPORT_STACK_FORMAT_H_
#define CUVET_CORE_REPORT_STACK_FORMAT_H_

#include <span>
#include <string>
#include <string_view>

#include "core/report/json_writer.h"
#include "core/stack/call_site.h"

namespace cuvet {

// Appends one line. Control characters are replaced, since names come from the program.
void AppendLine(std::string& out, std::string_view line);

// Shows at most `limit` rows. Consecutive frames of frameworks are folded into one row.
void AppendStack(std::string& out, const CallSite& site, size_t limit);

void AddFrames(JsonWriter& json, std::string_view key, std::span<const SourceFrame> stack);

// Adds "api" and "stack", and "thread" where the site names one.
void AddSite(JsonWriter& json, const CallSite& site);

// Adds the first item as "allocation", and any more as "other_allocations".
void AddAllocations(JsonWriter& json, const auto& items, const auto& add_members) {
  const auto add = [&](const auto& item) { add_members(json, item); };
  if (!items.empty()) json.AddObject("allocation", [&] { add(items[0]); });
  if (items.size() > 1) json.AddObjects("other_allocations", std::span(items).subspan(1), add);
}

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_STACK_FORMAT_H_
