#include "tools/report/log_record.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/version.h"
#include "rapidjson/document.h"
#include "utf8/unchecked.h"

namespace cuvet {
namespace {

using rapidjson::Value;

// Far beyond what cuvet writes. It keeps a list of "{}" from taking fifty times its size.
constexpr size_t kLongestList = 1024;
// In all of a record's lists together, since they nest. Real frames fill a line sooner.
constexpr size_t kMostItems = 50'000;
// Escaping can make a text six times as long.
constexpr size_t kLongestText = 256 << 10;
constexpr size_t kLongestHostName = 255;

std::string_view ViewOf(const Value& value) {
  return value.IsString() ? std::string_view(value.GetString(), value.GetStringLength()) : "";
}

// Null if there is no such field.
const Value& FieldOf(const Value& object, std::string_view name) {
  static const Value absent;
  if (!object.IsObject()) return absent;
  for (const auto& member : object.GetObject()) {
    if (ViewOf(member.name) == name) return member.value;
  }
  return absent;
}

std::span<const Value> ItemsOf(const Value& list) {
  return list.IsArray() ? std::span(list.Begin(), list.End()) : std::span<const Value>();
}

// Tools that rewrite JSON turn 3 into 3.0, and an address is a string.
std::optional<uint64_t> NumberOf(const Value& value) {
  if (value.IsUint64()) return value.GetUint64();
  if (value.IsDouble() && value.GetDouble() >= 0 && value.GetDouble() < 0x1p64) {
    const auto whole = static_cast<uint64_t>(value.GetDouble());
    if (static_cast<double>(whole) == value.GetDouble()) return whole;
  }
  const std::string_view text = ViewOf(value);
  uint64_t number = 0;
  const bool is_number =
      text.starts_with("0x") ? absl::SimpleHexAtoi(text, &number) : absl::SimpleAtoi(text, &number);
  return is_number ? std::optional(number) : std::nullopt;
}

uint64_t NumberIn(const Value& object, std::string_view name) {
  return NumberOf(FieldOf(object, name)).value_or(0);
}

std::optional<int> SmallNumberIn(const Value& object, std::string_view name) {
  const std::optional<uint64_t> number = NumberOf(FieldOf(object, name));
  return number && *number <= INT32_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

absl::Status Lacks(std::string_view record, std::string_view field, std::string_view expected) {
  return absl::InvalidArgumentError(
      absl::StrCat("the ", record, "'s \"", field, "\" is missing or is not ", expected));
}

class Decoder {
 public:
  absl::StatusOr<LogRecord> Decode(const Value& object) {
    const std::optional<uint64_t> version = NumberOf(FieldOf(object, "version"));
    if (version.value_or(0) == 0) return Lacks("record", "version", "a number from 1");
    if (*version > kLogVersion) {
      return absl::UnimplementedError(absl::StrCat("the record has version ", *version,
                                                   ", and cuvet ", kVersion, " reads version ",
                                                   kLogVersion, "; read it with a newer cuvet"));
    }
    LogRecord record{.host = TextIn(object, "host", kLongestHostName),
                     .pid = SmallNumberIn(object, "pid").value_or(0),
                     .rank = SmallNumberIn(object, "rank"),
                     .world_size = SmallNumberIn(object, "world_size"),
                     .node_rank = SmallNumberIn(object, "node_rank"),
                     .local_rank = SmallNumberIn(object, "local_rank")};
    const std::string_view type = ViewOf(FieldOf(object, "type"));
    absl::Status status = type.empty() ? Lacks("record", "type", "a name") : absl::OkStatus();
    if (type == "finding") status = ReadFinding(object, record.content.emplace<LoggedFinding>());
    if (type == "summary") status = ReadSummary(object, record.content.emplace<Summary>());
    if (type == "notice") record.content = Notice{TextIn(object, "message")};
    if (type == "start") record.content = Start{};
    if (!status.ok()) return status;
    record.footprint = footprint_;
    return record;
  }

 private:
  std::string TextOf(const Value& value, size_t longest = kLongestText) {
    const std::string_view text = ViewOf(value).substr(0, longest);
    std::string mended;
    if (utf8::is_valid(text.begin(), text.end())) {
      mended = text;
    } else {
      utf8::unchecked::replace_invalid(text.begin(), text.end(), std::back_inserter(mended));
    }
    footprint_ += mended.size();
    return mended;
  }

  std::string TextIn(const Value& object, std::string_view name, size_t longest = kLongestText) {
    return TextOf(FieldOf(object, name), longest);
  }

  template <typename Read>
  auto ListIn(const Value& object, std::string_view name, Read read,
              size_t longest = kLongestList) {
    std::span<const Value> items = ItemsOf(FieldOf(object, name));
    items = items.first(std::min({items.size(), longest, items_left_}));
    items_left_ -= items.size();
    std::vector<decltype(read(object))> list;
    list.reserve(items.size());
    footprint_ += items.size() * sizeof(list[0]);
    for (const Value& item : items) list.push_back(read(item));
    return list;
  }

  std::vector<SourceFrame> StackIn(const Value& object, std::string_view name) {
    return ListIn(object, name, [&](const Value& item) {
      SourceFrame frame{.function = TextIn(item, "function"),
                        .file = TextIn(item, "file"),
                        .line = SmallNumberIn(item, "line").value_or(0),
                        .library = TextIn(item, "library"),
                        .offset = NumberIn(item, "offset"),
                        .is_python = ViewOf(FieldOf(item, "language")) == "python",
                        .framework = TextIn(item, "framework"),
                        .source = TextIn(item, "source")};
      if (frame.function == "??") frame.function.clear();
      return frame;
    });
  }

  CallSite SiteOf(const Value& object) {
    CallSite site{.api = TextIn(object, "api"), .stack = StackIn(object, "stack")};
    if (const Value& thread = FieldOf(object, "thread");
        FieldOf(thread, "has_python_frames").IsFalse()) {
      site.thread_id = SmallNumberIn(thread, "id").value_or(0);
      site.thread_name = TextIn(thread, "name");
    }
    return site;
  }

  LoggedMemory MemoryOf(const Value& object) {
    LoggedMemory memory{.role = TextIn(object, "role"),
                        .kind = TextIn(object, "kind"),
                        .address = NumberIn(object, "address"),
                        .size = NumberIn(object, "size"),
                        .pitch = NumberIn(object, "pitch"),
                        .row_bytes = NumberIn(object, "row_bytes"),
                        .device = SmallNumberIn(object, "device"),
                        .is_tensor = FieldOf(object, "tensor").IsTrue(),
                        .is_rounded = FieldOf(object, "rounded").IsTrue(),
                        .is_block = FieldOf(object, "block").IsTrue(),
                        .is_incidental = FieldOf(object, "incidental").IsTrue()};
    memory.pointer = NumberOf(FieldOf(object, "pointer")).value_or(memory.address);
    if (const Value& access = FieldOf(object, "access"); access.IsObject()) {
      memory.access = {NumberIn(access, "bytes"), NumberIn(access, "width"),
                       NumberIn(access, "pitch"), NumberIn(access, "rows")};
    }
    if (FieldOf(object, "stack").IsArray()) memory.allocated = SiteOf(object);
    if (const Value& freed = FieldOf(object, "freed"); freed.IsObject()) {
      memory.freed = SiteOf(freed);
      memory.was_freed_with_context = FieldOf(freed, "with_context").IsTrue();
    }
    return memory;
  }

  std::optional<LoggedMemory> AllocationIn(const Value& object) {
    const Value& allocation = FieldOf(object, "allocation");
    if (!allocation.IsObject()) return std::nullopt;
    footprint_ += sizeof(LoggedMemory);
    return MemoryOf(allocation);
  }

  LoggedLaunch LaunchOf(const Value& object) {
    const auto extent = [](const Value& item) { return NumberOf(item).value_or(0); };
    const auto argument = [&](const Value& item) {
      return LoggedLaunch::Argument{NumberIn(item, "number"), NumberIn(item, "offset"),
                                    TextIn(item, "name"),     TextIn(item, "value"),
                                    AllocationIn(item),       FieldOf(item, "suspect").IsTrue()};
    };
    return {ListIn(object, "grid", extent), ListIn(object, "block", extent),
            NumberIn(object, "shared_bytes"), TextIn(object, "stream"),
            ListIn(object, "arguments", argument)};
  }

  absl::Status ReadFinding(const Value& object, LoggedFinding& finding) {
    const std::optional<Severity> severity = SeverityNamed(ViewOf(FieldOf(object, "severity")));
    finding.rule = TextIn(object, "rule");
    if (finding.rule.empty()) return Lacks("finding", "rule", "a name");
    if (!severity) return Lacks("finding", "severity", "error, warning or note");
    finding.severity = *severity;
    std::tie(finding.headline, finding.detail) = std::pair<std::string, std::string>(
        absl::StrSplit(TextIn(object, "message"), absl::MaxSplits(": ", 1)));
    finding.hint = TextIn(object, "hint");
    finding.kernel = TextIn(object, "kernel");
    finding.time = TextIn(object, "time");
    finding.site = SiteOf(object);
    finding.device_stack = StackIn(object, "device_stack");
    if (FieldOf(object, "blocked").IsTrue()) finding.outcome = CallOutcome::kBlocked;
    if (FieldOf(object, "repaired").IsTrue()) finding.outcome = CallOutcome::kRepaired;
    finding.memory =
        ListIn(object, "other_allocations", [&](const Value& item) { return MemoryOf(item); });
    if (std::optional<LoggedMemory> first = AllocationIn(object)) {
      finding.memory.insert(finding.memory.begin(), *std::move(first));
    }
    finding.related = ListIn(object, "related", [&](const Value& item) {
      return RelatedSite{TextIn(item, "message"), SiteOf(item)};
    });
    finding.usage = ListIn(object, "usage", [&](const Value& item) {
      return MemoryShare{TextIn(item, "kind"), TextIn(item, "label"), NumberIn(item, "bytes")};
    });
    if (const Value& launch = FieldOf(object, "launch"); launch.IsObject()) {
      finding.launch = LaunchOf(launch);
    }
    return absl::OkStatus();
  }

  absl::Status ReadSummary(const Value& object, Summary& summary) {
    for (const char* count : {"calls", "errors", "warnings"}) {
      if (!NumberOf(FieldOf(object, count))) return Lacks("summary", count, "a count");
    }
    const auto text = [&](const Value& item) { return TextOf(item); };
    summary = {.calls = NumberIn(object, "calls"),
               .errors = NumberIn(object, "errors"),
               .warnings = NumberIn(object, "warnings"),
               .notes = NumberIn(object, "notes"),
               .repaired = NumberIn(object, "repaired"),
               .not_printed = NumberOf(FieldOf(object, "not_printed")),
               .suppressed = NumberIn(object, "suppressed"),
               .failed_after_fault = NumberIn(object, "failed_after_fault"),
               .attribution = TextIn(FieldOf(object, "attribution"), "description")};
    if (const Value& bounds = FieldOf(object, "bounds"); bounds.IsObject()) {
      summary.bounds = {NumberIn(bounds, "launches"), NumberIn(bounds, "checked"),
                        NumberIn(bounds, "in_part"), NumberIn(bounds, "global_accesses"),
                        NumberIn(bounds, "global_accesses_checked")};
    }
    if (const Value& guard = FieldOf(object, "guard"); guard.IsObject()) {
      summary.guard = {NumberIn(guard, "fenced"), NumberIn(guard, "padded"),
                       NumberIn(guard, "unguarded")};
    }
    for (std::string& gap : ListIn(object, "unavailable", text)) summary.unavailable.insert(gap);
    for (std::string& entry : ListIn(object, "suppressions_used", text, kMostItems)) {
      summary.suppressions_used.insert(entry);
    }
    return absl::OkStatus();
  }

  size_t footprint_ = sizeof(LogRecord);
  size_t items_left_ = kMostItems;
};

}  // namespace

bool IsLogRecord(const Value& object) {
  const auto has = [&](std::string_view name) { return !FieldOf(object, name).IsNull(); };
  const std::string_view type = ViewOf(FieldOf(object, "type"));
  if (type == "finding" && (has("version") || has("rule"))) return true;
  if (type == "summary" && has("calls") && has("errors")) return true;
  return FieldOf(object, "version").IsNumber() && has("pid") && (has("type") || has("rule"));
}

absl::StatusOr<LogRecord> DecodeRecord(const Value& object) { return Decoder().Decode(object); }

std::optional<Severity> SeverityNamed(std::string_view name) {
  for (const Severity severity : {Severity::kError, Severity::kWarning, Severity::kNote}) {
    if (NameOf(severity) == name) return severity;
  }
  return std::nullopt;
}

}  // namespace cuvet
