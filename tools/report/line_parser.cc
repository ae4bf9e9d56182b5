#include "tools/report/line_parser.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "rapidjson/document.h"
#include "rapidjson/error/en.h"
#include "rapidjson/memorystream.h"

namespace cuvet {
namespace {

// Limits the time spent on one line: each failed attempt may scan the rest of it again.
constexpr int kMostFailedAttempts = 8;

using Pool = rapidjson::MemoryPoolAllocator<>;
using PooledDocument = rapidjson::GenericDocument<rapidjson::UTF8<>, Pool, Pool>;

// Builds a document, and stops the parser before its recursion gets deep. Members that it leaves
// out come from the document's class.
class ShallowDocument : public PooledDocument {
 public:
  explicit ShallowDocument(Pool& pool) : PooledDocument(&pool, /*stackCapacity=*/16 << 10, &pool) {}

  bool StartObject() { return ++depth_ <= kDeepestNesting && PooledDocument::StartObject(); }
  bool StartArray() { return ++depth_ <= kDeepestNesting && PooledDocument::StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return --depth_, PooledDocument::EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return --depth_, PooledDocument::EndArray(size); }

 private:
  int depth_ = 0;
};

size_t FindObject(std::string_view line, size_t from) {
  for (; (from = line.find('{', from)) != std::string_view::npos; ++from) {
    if (absl::StripLeadingAsciiWhitespace(line.substr(from + 1)).starts_with('"')) break;
  }
  return from;
}

// Whether `text` starts as a record does, as far as it goes.
bool OpensRecord(std::string_view text) {
  std::string opening = absl::StrReplaceAll(text.substr(0, 32), {{" ", ""}});
  std::erase_if(opening, absl::ascii_isdigit);
  const std::string expected = absl::StrCat(kRecordOpening, R"(,"type":")");
  return opening.starts_with(expected) || expected.starts_with(opening);
}

bool HoldsPartOfRecord(std::string_view text) {
  if (!absl::StrContains(text, '"')) return false;
  const std::string bare = absl::StrReplaceAll(text, {{" ", ""}, {"\"", ""}, {"\\", ""}});
  constexpr std::string_view kRecordFragments[] = {"type:finding",
                                                   "failed_after_fault:", ",offset:0x"};
  return std::ranges::any_of(kRecordFragments,
                             [&](auto sign) { return absl::StrContains(bare, sign); });
}

// `text` holds no whole record. Returns why it cannot be skipped as the program's output, or empty.
std::string ProblemWithOutput(std::string_view text) {
  if (absl::StrContains(text, '\0')) {
    return "the line holds NUL bytes: it is damaged, binary, or UTF-16 without a byte order mark";
  }
  if (HoldsPartOfRecord(text)) {
    return "the line holds a record that is broken up, indented over several lines, or wrapped in "
           "other JSON; each must stand whole on one line, as `jq -c` writes it";
  }
  const size_t name = text.find("cuvet: ");
  if (name != std::string_view::npos && absl::StrContains(text, ']') &&
      (absl::StrContains(text, "cuvet: error: ") || absl::StrContains(text, "cuvet: warning: "))) {
    return "this finding is text, not JSON; run the program with --log-format=json";
  }
  return "";
}

}  // namespace

LineParser::Attempt LineParser::ParseObject(std::string_view text,
                                            absl::FunctionRef<void(LogRecord&)> take) {
  Pool pool(values_.data(), values_.size());
  ShallowDocument document(pool);
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::ParseResult result;
  auto parse = [&](PooledDocument&) {
    rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, Pool> reader(&pool);
    result = reader.Parse < rapidjson::kParseStopWhenDoneFlag |
             rapidjson::kParseNanAndInfFlag > (stream, document);
    return !result.IsError();
  };
  document.Populate(parse);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    return {.problem =
                absl::StrCat("the JSON is nested deeper than the limit of ", kDeepestNesting)};
  }
  if (result.IsError()) {
    if (!OpensRecord(text)) return {};
    if (result.Offset() >= text.size()) return {.problem = "the record is cut short"};
    return {.problem = absl::StrCat("the record is damaged at its byte ", result.Offset() + 1, " (",
                                    absl::StripSuffix(GetParseError_En(result.Code()), "."), ")")};
  }
  if (!IsLogRecord(document)) return {.length = stream.Tell()};
  absl::StatusOr<LogRecord> record = DecodeRecord(document);
  if (record.ok()) take(*record);
  return {stream.Tell(), true, std::string(record.status().message())};
}

std::string LineParser::Parse(std::string_view line, absl::FunctionRef<void(LogRecord&)> take) {
  std::string problem;
  size_t unread = 0;
  const auto pass_over = [&](size_t end) {
    if (problem.empty() && end > unread)
      problem = ProblemWithOutput(line.substr(unread, end - unread));
  };
  int failures = 0;
  for (size_t at = FindObject(line, 0); at != std::string_view::npos;) {
    Attempt attempt = ParseObject(line.substr(at), take);
    if (problem.empty()) problem = std::move(attempt.problem);
    if (attempt.is_record) {
      pass_over(at);
      unread = at + attempt.length;
    }
    if (attempt.length != 0) {
      at = FindObject(line, at + attempt.length);
    } else if (++failures < kMostFailedAttempts) {
      // A writer that was killed leaves half a line, which the next one goes on with.
      at = line.find(kRecordOpening, at + 1);
    } else {
      break;
    }
  }
  pass_over(line.size());
  return problem;
}

}  // namespace cuvet
