#include <ostream>

#include "core/base/version.h"
#include "core/report/json_writer.h"
#include "core/report/record.h"
#include "tools/report/writers/totals.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr int kReportVersion = 1;

void AddGroup(JsonWriter& json, const FindingGroup& group) {
  json.Add({{"fingerprint", group.fingerprint}, {"fails", group.fails}});
  json.Add({{"count", group.count}, {"where", group.where}});
  json.AddValues("ranks", group.ranks);
  json.AddUnlessEmpty("time", group.first.time);
  AddFinding(json, group.first);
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
