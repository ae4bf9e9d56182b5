#include "tests/e2e/harness/log.h"

#include <ostream>
#include <stdexcept>

#include "nlohmann/json.hpp"
#include "tests/e2e/harness/files.h"

namespace cuvet::e2e {
namespace {

using Json = nlohmann::json;

std::vector<std::string> PlacesOf(const Json& call) {
  std::vector<std::string> places;
  for (const Json& frame : call.at("stack")) {
    if (!frame.contains("line")) continue;
    const std::string file = frame.at("file");
    places.push_back(file.substr(file.rfind('/') + 1) + ":" + frame.at("line").dump());
  }
  return places;
}

Finding ToFinding(const Json& record) {
  Finding finding = {.pid = record.at("pid"),
                     .rule = record.at("rule"),
                     .severity = record.at("severity"),
                     .api = record.at("api"),
                     .message = record.at("message"),
                     .hint = record.value("hint", ""),
                     .kernel = record.value("kernel", ""),
                     .allocation = record.value("allocation", Json()).dump(),
                     .blocked = record.value("blocked", false),
                     .repaired = record.value("repaired", false),
                     .record = record.dump()};
  for (const Json& frame : record.at("stack")) finding.functions.push_back(frame.at("function"));
  finding.places = PlacesOf(record);
  for (const Json& call : record.value("related", Json::array())) {
    finding.related.push_back({call.at("message"), PlacesOf(call)});
  }
  return finding;
}

Summary ToSummary(const Json& record) {
  return {.pid = record.at("pid"),
          .calls = record.at("calls"),
          .errors = record.at("errors"),
          .warnings = record.at("warnings"),
          .repaired = record.at("repaired"),
          .unavailable = record.at("unavailable"),
          .attribution = record.value("/attribution/description"_json_pointer, "")};
}

void Add(const Json& record, Log& log) {
  if (record.at("version") != 1) throw std::runtime_error("unknown version");
  const std::string type = record.at("type");
  if (type == "finding") {
    log.findings.push_back(ToFinding(record));
  } else if (type == "summary") {
    log.summaries.push_back(ToSummary(record));
  } else if (type == "notice") {
    log.notices.push_back(record.at("message"));
  } else if (type != "start") {
    throw std::runtime_error("unknown type");
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Finding& finding) {
  return out << finding.severity << " [" << finding.rule << "] " << finding.message;
}

std::vector<std::string> Log::Rules() const {
  std::vector<std::string> rules;
  rules.reserve(findings.size());
  for (const Finding& finding : findings) rules.push_back(finding.rule);
  return rules;
}

const Summary& Log::OnlySummary() const {
  if (summaries.size() == 1) return summaries.front();
  throw std::runtime_error("the log has " + std::to_string(summaries.size()) + " summaries");
}

Log ParseLog(std::string_view text) {
  Log log;
  for (const std::string& line : Split(text, "\n")) {
    try {
      Add(Json::parse(line), log);
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string(error.what()) + " in the log's line: " + line);
    }
  }
  return log;
}

}  // namespace cuvet::e2e
