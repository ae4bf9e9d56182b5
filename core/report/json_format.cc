#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/report/json_writer.h"
#include "core/report/record.h"
#include "core/report/stack_format.h"

namespace cuvet {
namespace {

// In the order of Record's alternatives.
constexpr std::string_view kRecordTypes[] = {"finding", "start", "notice", "summary"};
static_assert(std::size(kRecordTypes) == std::variant_size_v<Record>);

// Addresses are strings, since many readers hold JSON's numbers in doubles.
void AddMemory(JsonWriter& json, const FindingRecord::Memory& memory) {
  const Allocation& allocation = memory.subject.allocation;
  json.Add("role", memory.subject.role);
  json.Add("pointer", Hex(memory.subject.address));
  json.Add("address", Hex(allocation.base));
  json.Add("size", allocation.size);
  json.Add("kind", NameOf(allocation.kind));
  if (allocation.device >= 0) json.Add("device", allocation.device);
  if (allocation.pitch != 0) json.Add("pitch", allocation.pitch);
  if (const std::optional<Span>& span = memory.subject.access) {
    json.AddObject("access", [&] {
      json.Add("bytes", span->end - memory.subject.address);
      if (!span->has_rows()) return;
      const uint64_t rows = span->extent.rows * span->extent.slices;
      json.Add({{"width", span->extent.width}, {"pitch", span->pitch}, {"rows", rows}});
    });
  }
  if (memory.allocated) AddSite(json, *memory.allocated);
  if (memory.freed) json.AddObject("freed", [&] { AddSite(json, *memory.freed); });
}

void AddArgument(JsonWriter& json, const LaunchDetails::Argument& argument) {
  json.Add({{"number", argument.number}, {"offset", argument.offset}});
  json.Add({{"name", argument.name}, {"value", argument.value}});
  if (argument.memory) json.AddObject("allocation", [&] { AddMemory(json, {*argument.memory}); });
}

void AddRecord(JsonWriter& json, const FindingRecord& record) {
  const Finding& finding = record.finding;
  json.Add({{"rule", NameOf(finding.rule)}, {"severity", NameOf(finding.severity)}});
  json.Add("message",
           absl::StrCat(Headline(record), finding.detail.empty() ? "" : ": ", finding.detail));
  json.AddUnlessEmpty("hint", finding.hint);
  json.AddUnlessEmpty("kernel", finding.kernel);
  if (record.outcome == CallOutcome::kBlocked) json.Add("blocked", true);
  if (record.outcome == CallOutcome::kRepaired) json.Add("repaired", true);
  AddSite(json, record.site);
  if (!finding.device_stack.empty()) AddFrames(json, "device_stack", finding.device_stack);
  if (finding.launch) AddLaunch(json, *finding.launch, AddArgument);
  AddAllocations(json, record.memory, AddMemory);
  AddRelated(json, record.related);
}

void AddRecord(JsonWriter&, const Start&) {}

void AddRecord(JsonWriter& json, const Notice& notice) { json.Add("message", notice.message); }

void AddRecord(JsonWriter& json, const Summary& summary) {
  json.Add("calls", summary.calls);
  json.Add("errors", summary.errors);
  json.Add("warnings", summary.warnings);
  json.Add("notes", summary.notes);
  json.Add("repaired", summary.repaired);
  json.Add("not_printed", summary.not_printed);
  json.Add("suppressed", summary.suppressed);
  json.Add("failed_after_fault", summary.failed_after_fault);
  json.AddObject("rules", [&] {
    for (const auto& [rule, count] : summary.by_rule) json.Add(rule, count);
  });
  json.AddValues("unavailable", summary.unavailable);
  if (!summary.suppressions_used.empty()) {
    json.AddValues("suppressions_used", summary.suppressions_used);
  }
  if (const auto& method = summary.attribution) {
    json.AddObject("attribution", {{"method", method->uses_marks ? "marks" : "counters"},
                                   {"description", method->Describe()}});
  }
  if (const auto& guard = summary.guard) {
    json.AddObject(
        "guard",
        {{"fenced", guard->fenced}, {"padded", guard->padded}, {"unguarded", guard->unguarded}});
  }
}

}  // namespace

std::string ToJson(const Record& record, const Origin& origin) {
  JsonWriter json(JsonWriter::Style::kOneLine);
  json.Object([&] {
    json.Add({{"version", kLogVersion}, {"type", kRecordTypes[record.index()]}});
    json.Add({{"pid", origin.pid}, {"time", origin.time}, {"host", origin.host}});
    if (const auto& rank = origin.rank) {
      if (rank->number) json.Add("rank", *rank->number);
      if (rank->on_node) {
        json.Add({{"node_rank", rank->on_node->node}, {"local_rank", rank->on_node->local}});
      }
      if (rank->world_size) json.Add("world_size", *rank->world_size);
    }
    json.AddObject("thread", {{"name", origin.thread_name}, {"id", origin.thread_id}});
    std::visit([&](const auto& alternative) { AddRecord(json, alternative); }, record);
  });
  return json.TakeText() + "\n";
}

}  // namespace cuvet
