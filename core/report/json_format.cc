#include "core/base/text.h"
#include "core/base/version.h"
#include "core/report/json_writer.h"
#include "core/report/record.h"

namespace cuvet {
namespace {

// In the order of Record's alternatives.
constexpr std::string_view kRecordTypes[] = {"finding", "start", "notice", "summary"};
static_assert(std::size(kRecordTypes) == std::variant_size_v<Record>);

void AddFrames(JsonWriter& json, std::string_view key, std::span<const SourceFrame> stack) {
  json.AddObjects(key, stack, [&](const SourceFrame& frame) {
    json.Add("function", frame.function.empty() ? "??" : frame.function);
    json.AddUnlessEmpty("file", frame.file);
    if (frame.line != 0) json.Add("line", frame.line);
    json.AddUnlessEmpty("library", frame.library);
    json.Add("offset", Hex(frame.offset));
    if (frame.is_python) json.Add("language", "python");
    json.AddUnlessEmpty("framework", frame.framework);
    json.AddUnlessEmpty("source", frame.source);
  });
}

void AddSite(JsonWriter& json, const CallSite& site) {
  json.Add("api", site.api);
  AddFrames(json, "stack", site.stack);
  if (!site.NamesThread()) return;
  json.AddObject("thread", [&] {
    json.Add({{"name", site.thread_name}, {"has_python_frames", false}});
    if (site.thread_id != 0) json.Add("id", site.thread_id);
  });
}

// Addresses are strings, since many readers hold JSON's numbers in doubles.
void AddMemory(JsonWriter& json, const LoggedMemory& memory) {
  json.AddUnlessEmpty("role", memory.role);
  json.Add({{"pointer", Hex(memory.pointer)}, {"address", Hex(memory.address)}});
  json.Add("size", memory.size);
  json.AddUnlessEmpty("kind", memory.kind);
  if (memory.device) json.Add("device", *memory.device);
  if (memory.pitch != 0) json.Add("pitch", memory.pitch);
  if (memory.row_bytes != 0) json.Add("row_bytes", memory.row_bytes);
  if (const auto& access = memory.access) {
    json.AddObject("access", [&] {
      json.Add("bytes", access->bytes);
      if (access->rows == 0) return;
      json.Add({{"width", access->width}, {"pitch", access->pitch}, {"rows", access->rows}});
    });
  }
  if (memory.is_tensor) json.Add("tensor", true);
  if (memory.is_rounded) json.Add("rounded", true);
  if (memory.is_block) json.Add("block", true);
  if (memory.is_incidental) json.Add("incidental", true);
  if (memory.allocated) AddSite(json, *memory.allocated);
  if (!memory.freed) return;
  json.AddObject("freed", [&] {
    AddSite(json, *memory.freed);
    if (memory.was_freed_with_context) json.Add("with_context", true);
  });
}

void AddLaunch(JsonWriter& json, const LoggedLaunch& launch) {
  json.AddValues("grid", launch.grid);
  json.AddValues("block", launch.block);
  json.Add({{"shared_bytes", launch.shared_bytes}, {"stream", launch.stream}});
  json.AddObjects("arguments", launch.arguments, [&](const LoggedLaunch::Argument& argument) {
    json.Add({{"number", argument.number}, {"offset", argument.offset}});
    json.Add({{"name", argument.name}, {"value", argument.value}});
    if (argument.is_suspect) json.Add("suspect", true);
    if (argument.memory) json.AddObject("allocation", [&] { AddMemory(json, *argument.memory); });
  });
}

void AddRecord(JsonWriter& json, const LoggedFinding& finding) { AddFinding(json, finding); }

void AddRecord(JsonWriter&, const Start&) {}

void AddRecord(JsonWriter& json, const Notice& notice) { json.Add("message", notice.message); }

void AddRecord(JsonWriter& json, const Summary& summary) {
  json.Add("calls", summary.calls);
  json.Add("errors", summary.errors);
  json.Add("warnings", summary.warnings);
  json.Add("notes", summary.notes);
  json.Add("repaired", summary.repaired);
  json.Add("not_printed", summary.not_printed.value_or(0));
  json.Add("suppressed", summary.suppressed);
  json.Add("failed_after_fault", summary.failed_after_fault);
  json.AddObject("rules", [&] {
    for (const auto& [rule, count] : summary.by_rule) json.Add(rule, count);
  });
  json.AddValues("unavailable", summary.unavailable);
  if (!summary.suppressions_used.empty()) {
    json.AddValues("suppressions_used", summary.suppressions_used);
  }
  if (!summary.attribution.empty()) {
    json.AddObject("attribution", {{"method", summary.uses_marks ? "marks" : "counters"},
                                   {"description", summary.attribution}});
  }
  if (const auto& bounds = summary.bounds) {
    json.AddObject("bounds", {{"launches", bounds->launches},
                              {"checked", bounds->checked},
                              {"in_part", bounds->in_part},
                              {"global_accesses", bounds->global_accesses},
                              {"global_accesses_checked", bounds->global_accesses_checked}});
  }
  if (const auto& guard = summary.guard) {
    json.AddObject(
        "guard",
        {{"fenced", guard->fenced}, {"padded", guard->padded}, {"unguarded", guard->unguarded}});
  }
}

}  // namespace

void AddFinding(JsonWriter& json, const LoggedFinding& finding) {
  json.Add({{"rule", finding.rule}, {"severity", NameOf(finding.severity)}});
  json.Add("message", finding.Message());
  json.AddUnlessEmpty("hint", finding.hint);
  json.AddUnlessEmpty("kernel", finding.kernel);
  if (finding.outcome == CallOutcome::kBlocked) json.Add("blocked", true);
  if (finding.outcome == CallOutcome::kRepaired) json.Add("repaired", true);
  AddSite(json, finding.site);
  if (!finding.device_stack.empty()) AddFrames(json, "device_stack", finding.device_stack);
  if (finding.launch) json.AddObject("launch", [&] { AddLaunch(json, *finding.launch); });
  const std::span memory = finding.memory;
  const auto add_memory = [&](const LoggedMemory& item) { AddMemory(json, item); };
  if (!memory.empty()) json.AddObject("allocation", [&] { add_memory(memory[0]); });
  if (memory.size() > 1) json.AddObjects("other_allocations", memory.subspan(1), add_memory);
  if (!finding.usage.empty()) {
    json.AddObjects("usage", finding.usage, [&](const MemoryShare& share) {
      json.Add({{"kind", share.kind}, {"label", share.label}, {"bytes", share.bytes}});
    });
  }
  if (finding.related.empty()) return;
  json.AddObjects("related", finding.related, [&](const RelatedSite& call) {
    json.Add("message", call.message);
    AddSite(json, call.site);
  });
}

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
    // A finding that names the thread of its call has that one in this field.
    if (const auto* finding = std::get_if<LoggedFinding>(&record);
        finding == nullptr || !finding->site.NamesThread()) {
      json.AddObject("thread", {{"name", origin.thread_name}, {"id", origin.thread_id}});
    }
    std::visit([&](const auto& alternative) { AddRecord(json, alternative); }, record);
  });
  return json.TakeText() + "\n";
}

}  // namespace cuvet
