#include "core/report/stack_format.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/base/terminal.h"
#include "core/base/text.h"

namespace cuvet {
namespace {

constexpr size_t kLongestName = 100;
constexpr size_t kWidestColumn = 40;

std::string ShortName(const SourceFrame& frame) {
  if (frame.function.empty()) return "??";
  if (frame.function.size() <= kLongestName) return frame.function;
  return absl::StrCat(frame.function.substr(0, kLongestName), "...");
}

// What one line of text stands for: a frame, or a run of them that is folded.
struct Row {
  std::span<const SourceFrame> frames;
  bool is_folded = false;
};

std::vector<Row> Fold(const CallSite& site) {
  // If even the program is an installed package, show the frameworks' Python frames.
  const SourceFrame* line = site.PythonLine();
  const bool shows_all_python = line != nullptr && !line->framework.empty();
  const bool shows_all =
      line == nullptr && std::ranges::count(site.stack, "", &SourceFrame::framework) == 0;
  std::vector<Row> rows;
  for (const SourceFrame& frame : site.stack) {
    const bool is_shown =
        frame.framework.empty() || shows_all || (shows_all_python && frame.is_python);
    if (is_shown || rows.empty() || !rows.back().is_folded) {
      rows.push_back({{&frame, 1}, !is_shown});
    } else {
      rows.back().frames = {rows.back().frames.data(), &frame + 1};
    }
  }
  return rows;
}

// "(14 frames in torch, through forward linear.py:125)"
std::string Summarise(std::span<const SourceFrame> frames) {
  std::vector<std::string_view> names;
  for (const SourceFrame& frame : frames) {
    if (std::ranges::count(names, frame.framework) == 0) names.push_back(frame.framework);
  }
  std::string text =
      absl::StrCat("(", Counted(frames.size(), "frame"), " in ", absl::StrJoin(names, " and "));
  if (const auto python = std::ranges::find_if(frames, &SourceFrame::is_python);
      python != frames.end()) {
    absl::StrAppend(&text, ", through ", ShortName(*python), " ", LocationOf(*python));
  }
  return text + ")";
}

}  // namespace

void AppendLine(std::string& out, std::string_view line) {
  absl::StrAppend(&out, Printable(line), "\n");
}

void AppendStack(std::string& out, const CallSite& site, size_t limit) {
  std::vector<Row> rows = Fold(site);
  if (rows.size() > limit) {
    // The line of Python takes the last place if it would be cut off.
    const auto line = std::ranges::find(rows, site.PythonLine(),
                                        [](const Row& row) { return row.frames.data(); });
    if (limit > 1 && line != rows.end() && static_cast<size_t>(line - rows.begin()) >= limit) {
      rows[limit - 1] = *line;
    }
    rows.resize(limit);
  }
  size_t column = 0;
  for (const Row& row : rows) {
    const size_t size = ShortName(row.frames.front()).size();
    if (!row.is_folded && size <= kWidestColumn) column = std::max(column, size);
  }
  const SourceFrame* next = site.stack.data();
  for (const Row& row : rows) {
    const SourceFrame& frame = row.frames.front();
    if (&frame != next)
      AppendLine(out, absl::StrCat("       (", Counted(&frame - next, "frame"), ")"));
    const std::string text =
        row.is_folded ? Summarise(row.frames)
                      : absl::StrFormat("%-*s  %s", column, ShortName(frame), LocationOf(frame));
    AppendLine(out, absl::StrCat(&row == rows.data() ? "    at " : "       ", text));
    next = &frame + row.frames.size();
  }
  if (const size_t rest = site.stack.data() + site.stack.size() - next; rest != 0) {
    AppendLine(out, absl::StrCat("       and ", Counted(rest, "more frame")));
  }
  if (site.NamesThread()) {
    const std::string id = site.thread_id != 0 ? absl::StrCat(" (", site.thread_id, ")") : "";
    AppendLine(
        out, absl::StrCat("    on thread ", site.thread_name, id, ", which has no Python frames"));
  }
}

}  // namespace cuvet
