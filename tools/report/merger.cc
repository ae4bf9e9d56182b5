#include "tools/report/merger.h"

#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "utf8.h"

namespace cuvet {
namespace {

constexpr uint64_t kMostNamedLines = 5;  // Of one file.
// A folder may hold checkpoints far larger than its logs.
constexpr uint64_t kMostBinaryBytes = 64 << 20;
constexpr size_t kMostRemarks = 100;
constexpr size_t kLongestRemark = 1000;
constexpr size_t kMostCachedMatches = 1 << 18;

size_t HashOfSuppressibleFields(const LoggedFinding& finding) {
  size_t hash = absl::HashOf(finding.rule, finding.kernel, finding.site.api);
  for (const SourceFrame& frame : finding.site.stack) {
    hash = absl::HashOf(hash, frame.function, frame.file, frame.line, frame.library, frame.offset,
                        frame.is_python, frame.framework);
  }
  return hash;
}

// Any bytes decode as UTF-16. So records appended to such a file in UTF-8 come out as CJK text,
// which would be skipped as the program's output.
bool WasUtf8Record(std::string_view decoded, std::endian order) {
  std::string bytes;
  for (const char16_t unit : utf8::utf8to16(utf8::replace_invalid(decoded))) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit);
    bytes += order == std::endian::big ? std::string{high, low} : std::string{low, high};
  }
  return absl::StrContains(bytes, kRecordOpening);
}

}  // namespace

void Merger::AddDamage(std::string sentence) {
  logs_.is_damaged = true;
  logs_.problems.push_back(std::move(sentence));
}

void Merger::Read(std::string_view name, ByteSource source, bool may_be_other_file) {
  LineReader lines(std::move(source), kLongestLogLine);
  bool has_text = false;
  bool has_records = false;
  uint64_t bad_lines = 0;
  uint64_t binary_bytes = 0;  // Read since the first line that was not text.
  while (const std::optional<LineReader::Line> line = lines.Next()) {
    has_text |= !line->text.empty();
    if (lines.utf16_order() && WasUtf8Record(line->text, *lines.utf16_order())) {
      return AddDamage(
          absl::StrCat(name, ":", line->number,
                       ": UTF-8 records were appended to UTF-16; convert each part by itself"));
    }
    if (may_be_other_file && !has_records &&
        (binary_bytes != 0 ||
         (bad_lines == 0 && (line->is_too_long || absl::StrContains(line->text, '\0'))))) {
      binary_bytes += line->text.size() + 1;
      if (binary_bytes > kMostBinaryBytes) break;
      parser_.Parse(line->text, [&](const LogRecord&) { has_records = true; });
      if (!has_records) continue;
      AddDamage(
          absl::StrCat(name, ":", line->number,
                       ": records follow NUL bytes or an overlong line, which may hide more"));
    }
    std::string problem = line->is_too_long ? absl::StrCat("the line is longer than the limit of ",
                                                           Bytes(kLongestLogLine))
                                            : parser_.Parse(line->text, [&](LogRecord& record) {
                                                has_records |= record.content.index() != 0;
                                                Take(record, name, line->number);
                                              });
    if (problem.empty() && !line->is_ended && line->text == "{")
      problem = "the record is cut short";
    if (!problem.empty() && ++bad_lines <= kMostNamedLines) {
      AddDamage(absl::StrCat(name, ":", line->number, ": ", problem));
    }
  }
  if (bad_lines > kMostNamedLines) {
    AddDamage(absl::StrCat(name, ": ", Counted(bad_lines - kMostNamedLines, "more line"),
                           " could not be read"));
  }
  const bool is_a_log = has_records || bad_lines != 0;
  if (may_be_other_file && !is_a_log) {
    Remark(absl::StrCat(name, " was passed over, as ",
                        lines.failure().empty() ? "it holds no record" : lines.failure()));
  } else if (!lines.failure().empty()) {
    AddDamage(absl::StrCat(name, ":", lines.line_number(), ": ", lines.failure()));
  } else if (!is_a_log) {
    AddDamage(absl::StrCat(name,
                           has_text ? ":1: it holds no JSON record of cuvet's" : ":1: it is empty",
                           "; a log comes from a program that calls CUDA under "
                           "`cuvet run --log-format=json`"));
  }
}

void Merger::Take(LogRecord& record, std::string_view log, uint64_t line) {
  if (std::holds_alternative<std::monostate>(record.content)) return;
  const uint32_t process = processes_.Add(record, log, line);
  if (auto* notice = std::get_if<Notice>(&record.content)) Remark(std::move(notice->message));
  if (auto* summary = std::get_if<Summary>(&record.content)) TakeSummary(*summary);
  const auto* finding = std::get_if<LoggedFinding>(&record.content);
  if (finding == nullptr) return;
  // Before the filters, so that those make no entry look unused.
  if (IsSuppressed(*finding)) {
    ++logs_.sum.suppressed;
  } else if (finding->severity > options_.least_severe ||
             (!options_.rules.empty() && !options_.rules.contains(finding->rule))) {
    ++filtered_;
  } else {
    groups_.Add(record, process);
  }
}

void Merger::TakeSummary(Summary& summary) {
  ++logs_.summary_count;
  Summary& sum = logs_.sum;
  for (const auto count :
       {&Summary::calls, &Summary::errors, &Summary::warnings, &Summary::repaired,
        &Summary::suppressed, &Summary::failed_after_fault}) {
    sum.*count += summary.*count;
  }
  sum.not_printed = sum.not_printed.value_or(0) + summary.not_printed.value_or(0);
  if (!summary.attribution.empty()) sum.attribution = summary.attribution;
  if (summary.bounds) sum.bounds = sum.bounds.value_or(BoundsCounts()) += *summary.bounds;
  if (const auto& more = summary.guard) {
    const GuardCounts so_far = sum.guard.value_or(GuardCounts());
    sum.guard = {so_far.fenced + more->fenced, so_far.padded + more->padded,
                 so_far.unguarded + more->unguarded};
  }
  for (const std::string& check : summary.unavailable) {
    if (sum.unavailable.size() < kMostRemarks)
      sum.unavailable.insert(check.substr(0, kLongestRemark));
    Remark("not checked: " + check);
  }
  for (SuppressionFile& file : options_.suppression_files) {
    for (const std::string& text : summary.suppressions_used) file.suppressions.MarkUsed(text);
  }
}

bool Merger::IsSuppressed(const LoggedFinding& finding) {
  if (options_.suppression_files.empty()) return false;
  if (is_suppressed_.size() >= kMostCachedMatches) is_suppressed_.clear();
  const auto [cached, is_new] =
      is_suppressed_.try_emplace(HashOfSuppressibleFields(finding), false);
  if (!is_new) return cached->second;
  for (SuppressionFile& file : options_.suppression_files) {
    cached->second |= file.suppressions.Apply(finding.rule, finding.kernel, finding.site);
  }
  return cached->second;
}

void Merger::Remark(std::string sentence) {
  if (sentence.size() > kLongestRemark) sentence.replace(kLongestRemark, std::string::npos, "…");
  if (remarks_.size() == kMostRemarks && !remarks_.contains(sentence)) {
    sentence = "further remarks are left out";
  }
  if (remarks_.size() <= kMostRemarks && remarks_.insert(sentence).second) {
    logs_.remarks.push_back(std::move(sentence));
  }
}

void Merger::RemarkOnSuppressions() {
  for (const auto& [path, suppressions] : options_.suppression_files) {
    for (const Suppressions::Entry& entry : suppressions.entries()) {
      const std::string place = absl::StrCat(path, ":", entry.line, ": ");
      if (!entry.is_used) {
        logs_.remarks.push_back(absl::StrCat(place, "unused suppression: ", entry.text,
                                             entry.unknown_rule.empty() ? "" : "; ",
                                             entry.unknown_rule));
      } else if (logs_.sum.not_printed > 0 && entry.MatchesAnyFrame() &&
                 !entry.is_used_by_process) {
        logs_.remarks.push_back(absl::StrCat(
            place,
            "repeats that print_limit kept out of the logs may come from stacks that this entry "
            "does not match; give the file to `cuvet run`, or run with --print-limit 0: ",
            entry.text));
      }
      if (entry.is_outgrown) {
        logs_.remarks.push_back(absl::StrCat(
            place,
            "more call sites match than the entry allows, and those that came last are "
            "reported: ",
            entry.text));
      }
    }
  }
}

MergedLogs Merger::Finish() && {
  processes_.Finish(options_.expected, logs_);
  if (logs_.process_count == 0 && !logs_.is_damaged) AddDamage("none of the files is a log");
  logs_.groups = groups_.Finish();
  logs_.unlisted = groups_.dropped();
  for (FindingGroup& group : logs_.groups) {
    group.fails = options_.fail_on && group.first.severity <= *options_.fail_on;
  }
  const auto remark_on = [&](uint64_t count, std::string_view noun, std::string_view what) {
    if (count != 0) logs_.remarks.push_back(absl::StrCat(what, Counted(count, noun)));
  };
  remark_on(logs_.sum.not_printed.value_or(0), "repeat",
            "counted but not logged, for print_limit: ");
  remark_on(filtered_, "record", "left out by --rule and --severity: ");
  remark_on(logs_.unlisted, "record",
            "too many different findings; left out, as the latest and least severe: ");
  RemarkOnSuppressions();
  return std::move(logs_);
}

}  // namespace cuvet
