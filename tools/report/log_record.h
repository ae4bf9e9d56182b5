// One record of a JSON log, as docs/log-format.md defines it.
#ifndef CUVET_TOOLS_REPORT_LOG_RECORD_H_
#define CUVET_TOOLS_REPORT_LOG_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "core/report/record.h"
#include "rapidjson/fwd.h"
#include "tools/report/model.h"

namespace cuvet {

struct LogRecord {
  std::string host;
  int64_t pid = 0;
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  std::optional<int64_t> node_rank;
  std::optional<int64_t> local_rank;
  // Nothing for a type that a later release added.
  std::variant<std::monostate, Start, Notice, LoggedFinding, Summary> content;
  size_t footprint = 0;  // About how many bytes it takes in memory.
};

// Tells cuvet's records, even faulty ones, from JSON that the program printed.
bool IsLogRecord(const rapidjson::Value& object);

// Ignores unknown fields, and those of a wrong type that the gate does not depend on.
absl::StatusOr<LogRecord> DecodeRecord(const rapidjson::Value& object);

std::optional<Severity> SeverityNamed(std::string_view name);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_LOG_RECORD_H_
