#include <ostream>

#include "core/base/version.h"
#include "core/report/json_writer.h"
#include "core/report/record.h"
#include "tools/report/writers/writers.h"

namespace cuvet {
namespace {

constexpr int kReportVersion = 1;

}  // namespace

void WriteJson(const MergedLogs& logs, const WriterOptions& /*options*/, std::ostream& out) {
  JsonWriter json(JsonWriter::Style::kIndentedAscii);
  json.Object([&] {
    json.Add({{"version", kReportVersion}, {"type", "report"}, {"cuvet_version", kVersion}});
    json.Add({{"passed", logs.Passes()}, {"errors", logs.CountGroups(Severity::kError)}});
    json.Add("warnings", logs.CountGroups(Severity::kWarning));
    json.Add("notes", logs.CountGroups(Severity::kNote));
    json.Add({{"suppressed", logs.sum.suppressed}, {"calls", logs.sum.calls}});
    json.AddValues("problems", logs.problems);
    json.AddValues("remarks", logs.remarks);
    json.AddObjects("processes", logs.processes, [&](const LoggedProcess& process) {
      json.Add({{"log", process.log}, {"pid", process.pid}});
      json.Add({{"has_summary", process.has_summary}, {"calls", process.calls}});
      json.AddUnlessEmpty("host", process.host);
      if (process.rank) json.Add("rank", *process.rank);
    });
    json.AddObjects("findings", logs.groups, [&](const FindingGroup& group) {
      json.Add({{"fingerprint", group.fingerprint}, {"fails", group.fails}});
      json.Add({{"count", group.count}, {"where", group.where}});
      json.AddValues("ranks", group.ranks);
      json.AddUnlessEmpty("time", group.first.time);
      AddFinding(json, group.first);
      out << json.TakeText();
    });
  });
  out << json.TakeText() << '\n';
}

}  // namespace cuvet
