#include <ostream>

#include "core/base/text.h"
#include "core/base/version.h"
#include "core/report/json_writer.h"
#include "core/report/stack_format.h"
#include "tools/report/writers/totals.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr int kReportVersion = 1;

void AddLoggedMemory(JsonWriter& json, const LoggedMemory& memory) {
  json.AddUnlessEmpty("role", memory.role);
  json.AddUnlessEmpty("kind", memory.kind);
  json.Add({{"pointer", Hex(memory.pointer)}, {"address", Hex(memory.address)}});
  json.Add("size", memory.size);
  if (memory.device) json.Add("device", *memory.device);
  if (memory.pitch != 0) json.Add("pitch", memory.pitch);
  if (const auto& access = memory.access) {
    json.AddObject("access", [&] {
      json.Add("bytes", access->bytes);
      if (access->rows == 0) return;
      json.Add({{"width", access->width}, {"pitch", access->pitch}, {"rows", access->rows}});
    });
  }
  if (memory.allocated) AddSite(json, *memory.allocated);
  if (memory.freed) json.AddObject("freed", [&] { AddSite(json, *memory.freed); });
}

void AddLoggedArgument(JsonWriter& json, const LoggedLaunch::Argument& argument) {
  json.Add({{"name", argument.name}, {"value", argument.value}});
  if (!argument.memory) return;
  json.AddObject("allocation", [&] { AddLoggedMemory(json, *argument.memory); });
}

void AddGroup(JsonWriter& json, const FindingGroup& group) {
  const LoggedFinding& finding = group.first;
  json.Add({{"rule", finding.rule}, {"severity", NameOf(finding.severity)}});
  json.Add({{"message", finding.message}, {"fingerprint", group.fingerprint}});
  json.Add({{"fails", group.fails}, {"count", group.count}, {"where", group.where}});
  json.AddValues("ranks", group.ranks);
  json.AddUnlessEmpty("time", finding.time);
  json.AddUnlessEmpty("hint", finding.hint);
  json.AddUnlessEmpty("kernel", finding.kernel);
  if (finding.blocked) json.Add("blocked", true);
  if (finding.repaired) json.Add("repaired", true);
  AddSite(json, finding.site);
  AddAllocations(json, finding.memory, AddLoggedMemory);
  if (!finding.device_stack.empty()) AddFrames(json, "device_stack", finding.device_stack);
  if (finding.launch) AddLaunch(json, *finding.launch, AddLoggedArgument);
  AddRelated(json, finding.related);
}

}  // namespace

void WriteJson(const MergedLogs& logs, const WriterOptions& /*options*/, std::ostream& out) {
  const ReportTotals totals = ReportTotals::Of(logs);
  JsonWriter json(JsonWriter::Style::kIndentedAscii);
  json.Object([&] {
    json.Add({{"version", kReportVersion}, {"type", "report"}, {"cuvet_version", kVersion}});
    json.Add({{"passed", totals.passed}, {"errors", totals.errors}, {"warnings", totals.warnings}});
    json.Add({{"notes", totals.notes}, {"suppressed", totals.suppressed}, {"calls", totals.calls}});
    json.AddValues("problems", logs.problems);
    json.AddValues("remarks", logs.remarks);
    json.AddObjects("processes", logs.processes, [&](const LoggedProcess& process) {
      json.Add({{"log", process.log}, {"pid", process.pid}});
      json.Add({{"has_summary", process.has_summary}, {"calls", process.calls}});
      json.AddUnlessEmpty("host", process.host);
      if (process.rank) json.Add("rank", *process.rank);
    });
    json.AddObjects("findings", logs.groups, [&](const FindingGroup& group) {
      AddGroup(json, group);
      out << json.TakeText();
    });
  });
  out << json.TakeText() << '\n';
}

}  // namespace cuvet
