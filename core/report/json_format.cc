#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/report/record.h"
#include "core/report/stack_format.h"
#include "nlohmann/json.hpp"

namespace cuvet {
namespace {

using Json = nlohmann::ordered_json;

void SetIfAny(Json& object, const char* key, const std::string& value) {
  if (!value.empty()) object[key] = value;
}

// Addresses are strings, since many readers hold JSON's numbers in doubles.
void AddMemory(Json& object, const FindingRecord::Memory& memory) {
  const Allocation& allocation = memory.subject.allocation;
  object["role"] = memory.subject.role;
  object["pointer"] = Hex(memory.subject.address);
  object["address"] = Hex(allocation.base);
  object["size"] = allocation.size;
  object["kind"] = NameOf(allocation.kind);
  if (allocation.device >= 0) object["device"] = allocation.device;
  if (allocation.pitch != 0) object["pitch"] = allocation.pitch;
  if (const std::optional<Span>& span = memory.subject.access) {
    Json& access = object["access"];
    access["bytes"] = span->end - memory.subject.address;
    if (span->has_rows()) {
      access["width"] = span->extent.width;
      access["pitch"] = span->pitch;
      access["rows"] = span->extent.rows * span->extent.slices;
    }
  }
  if (memory.allocated) AddSite(object, *memory.allocated);
  if (memory.freed) AddSite(object["freed"], *memory.freed);
}

void AddLaunch(Json& object, const LaunchDetails& launch) {
  object["grid"] = launch.grid;
  object["block"] = launch.block;
  object["shared_bytes"] = launch.shared_bytes;
  object["stream"] = launch.stream;
  Json& arguments = object["arguments"] = Json::array();
  for (const LaunchDetails::Argument& argument : launch.arguments) {
    Json& entry = arguments.emplace_back();
    entry["number"] = argument.number;
    entry["offset"] = argument.offset;
    entry["name"] = argument.name;
    entry["value"] = argument.value;
    if (argument.memory) AddMemory(entry["allocation"], {*argument.memory});
  }
}

void Add(Json& object, const FindingRecord& record) {
  const Finding& finding = record.finding;
  object["type"] = "finding";
  object["rule"] = NameOf(finding.rule);
  object["severity"] = NameOf(finding.severity);
  object["message"] =
      absl::StrCat(Headline(record), finding.detail.empty() ? "" : ": ", finding.detail);
  SetIfAny(object, "hint", finding.hint);
  SetIfAny(object, "kernel", finding.kernel);
  if (record.fate == Fate::kBlocked) object["blocked"] = true;
  if (record.fate == Fate::kRepaired) object["repaired"] = true;
  AddSite(object, record.site);
  if (!finding.device_stack.empty()) {
    Json site;
    AddSite(site, {.stack = finding.device_stack});
    object["device_stack"] = std::move(site["stack"]);
  }
  if (finding.launch) AddLaunch(object["launch"], *finding.launch);
  for (const FindingRecord::Memory& memory : record.memory) {
    const bool is_first = &memory == record.memory.data();
    AddMemory(is_first ? object["allocation"] : object["other_allocations"].emplace_back(), memory);
  }
  for (const auto& [what, site] : record.related) {
    Json& related = object["related"].emplace_back();
    related["message"] = absl::StrCat(what, " by ", site.api);
    AddSite(related, site);
  }
}

void Add(Json& object, const Start&) { object["type"] = "start"; }

void Add(Json& object, const Notice& notice) {
  object["type"] = "notice";
  object["message"] = notice.message;
}

void Add(Json& object, const Summary& summary) {
  object["type"] = "summary";
  object["calls"] = summary.calls;
  object["errors"] = summary.errors;
  object["warnings"] = summary.warnings;
  object["notes"] = summary.notes;
  object["repaired"] = summary.repaired;
  object["not_printed"] = summary.not_printed;
  object["suppressed"] = summary.suppressed;
  object["failed_after_fault"] = summary.failed_after_fault;
  Json& rules = object["rules"] = Json::object();
  for (const auto& [rule, count] : summary.by_rule) rules[std::string(rule)] = count;
  object["unavailable"] = summary.unavailable;
  if (!summary.suppressions_used.empty()) object["suppressions_used"] = summary.suppressions_used;
  if (const auto& method = summary.attribution) {
    object["attribution"] = {{"method", method->uses_marks ? "marks" : "counters"},
                             {"description", method->Describe()}};
  }
  if (const auto& guard = summary.guard) {
    object["guard"] = {
        {"fenced", guard->fenced}, {"padded", guard->padded}, {"unguarded", guard->unguarded}};
  }
}

}  // namespace

std::string ToJson(const Record& record, const Origin& origin) {
  Json object;
  object["version"] = kLogVersion;
  object["type"] = "";
  object["pid"] = origin.pid;
  object["time"] = origin.time;
  object["host"] = origin.host;
  if (origin.rank && origin.rank->number) object["rank"] = *origin.rank->number;
  if (origin.rank && origin.rank->on_node) {
    object["node_rank"] = origin.rank->on_node->node;
    object["local_rank"] = origin.rank->on_node->local;
  }
  if (origin.rank && origin.rank->world_size) object["world_size"] = *origin.rank->world_size;
  object["thread"] = {{"name", origin.thread_name}, {"id", origin.thread_id}};
  std::visit([&](const auto& alternative) { Add(object, alternative); }, record);
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cuvet
