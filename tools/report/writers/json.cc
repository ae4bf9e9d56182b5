#include "nlohmann/json.hpp"

#include "core/base/text.h"
#include "core/base/version.h"
#include "core/report/stack_format.h"
#include "tools/report/writers/json_document.h"
#include "tools/report/writers/verdict.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr int kReportVersion = 1;

void SetUnlessEmpty(ReportJson& object, const char* key, const std::string& value) {
  if (!value.empty()) object[key] = value;
}

ReportJson MemoryAsJson(const LoggedMemory& memory) {
  ReportJson object;
  SetUnlessEmpty(object, "role", memory.role);
  SetUnlessEmpty(object, "kind", memory.kind);
  object["pointer"] = Hex(memory.pointer);
  object["address"] = Hex(memory.address);
  object["size"] = memory.size;
  if (memory.device) object["device"] = *memory.device;
  if (memory.pitch != 0) object["pitch"] = memory.pitch;
  if (const auto& access = memory.access) {
    ReportJson& entry = object["access"];
    entry["bytes"] = access->bytes;
    if (access->rows != 0) {
      entry["width"] = access->width;
      entry["pitch"] = access->pitch;
      entry["rows"] = access->rows;
    }
  }
  if (memory.allocated) AddSite(object, *memory.allocated);
  if (memory.freed) AddSite(object["freed"], *memory.freed);
  return object;
}

ReportJson LaunchAsJson(const LoggedLaunch& launch) {
  ReportJson arguments = ReportJson::array();
  for (const auto& [name, value, memory] : launch.arguments) {
    arguments.push_back({{"name", name}, {"value", value}});
    if (memory) arguments.back()["allocation"] = MemoryAsJson(*memory);
  }
  return {{"grid", launch.grid},
          {"block", launch.block},
          {"shared_bytes", launch.shared_bytes},
          {"stream", launch.stream},
          {"arguments", std::move(arguments)}};
}

ReportJson GroupAsJson(const FindingGroup& group) {
  const LoggedFinding& finding = group.first;
  ReportJson object = {{"rule", finding.rule},       {"severity", NameOf(finding.severity)},
                       {"message", finding.message}, {"fingerprint", group.fingerprint},
                       {"fails", group.fails},       {"count", group.count},
                       {"where", group.where},       {"ranks", group.ranks}};
  SetUnlessEmpty(object, "time", finding.time);
  SetUnlessEmpty(object, "hint", finding.hint);
  SetUnlessEmpty(object, "kernel", finding.kernel);
  if (finding.blocked) object["blocked"] = true;
  if (finding.repaired) object["repaired"] = true;
  AddSite(object, finding.site);
  for (const LoggedMemory& memory : finding.memory) {
    (object.contains("allocation") ? object["other_allocations"].emplace_back()
                                   : object["allocation"]) = MemoryAsJson(memory);
  }
  if (!finding.device_stack.empty()) {
    ReportJson device;
    AddSite(device, {.stack = finding.device_stack});
    object["device_stack"] = std::move(device["stack"]);
  }
  if (finding.launch) object["launch"] = LaunchAsJson(*finding.launch);
  for (const auto& [message, site] : finding.related) {
    object["related"].push_back({{"message", message}});
    AddSite(object["related"].back(), site);
  }
  return object;
}

ReportJson ProcessAsJson(const LoggedProcess& process) {
  ReportJson object = {{"log", process.log},
                       {"pid", process.pid},
                       {"has_summary", process.has_summary},
                       {"calls", process.calls}};
  SetUnlessEmpty(object, "host", process.host);
  if (process.rank) object["rank"] = *process.rank;
  return object;
}

}  // namespace

void WriteJson(const MergedLogs& logs, const WriterOptions& /*options*/, std::ostream& out) {
  const Verdict verdict = Verdict::Of(logs);
  ReportJson processes = ReportJson::array();
  for (const LoggedProcess& process : logs.processes) processes.push_back(ProcessAsJson(process));
  const ReportJson document = {
      {"version", kReportVersion},      {"type", "report"},
      {"cuvet_version", kVersion},      {"passed", verdict.passed},
      {"errors", verdict.errors},       {"warnings", verdict.warnings},
      {"notes", verdict.notes},         {"suppressed", verdict.suppressed},
      {"calls", verdict.calls},         {"problems", logs.problems},
      {"remarks", logs.remarks},        {"processes", std::move(processes)},
      {"findings", ReportJson::array()}};
  const auto finding = [&](size_t i) { return GroupAsJson(logs.groups[i]); };
  WriteJsonDocument(document, logs.groups.size(), finding, out);
}

}  // namespace cuvet
