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
// A stack of so few rows spends no line on counting the frames that it leaves out.
constexpr size_t kFewRows = 2;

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
  const SourceFrame* model = site.ModelFrame();
  const bool shows_all_python = line != nullptr && !line->framework.empty();
  const bool shows_all =
      line == nullptr && std::ranges::count(site.stack, "", &SourceFrame::framework) == 0;
  std::vector<Row> rows;
  for (const SourceFrame& frame : site.stack) {
    const bool is_shown = frame.framework.empty() || &frame == model || shows_all ||
                          (shows_all_python && frame.is_python);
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
  const auto python = std::ranges::find_if(frames, &SourceFrame::is_python);
  if (const std::string_view node = BackwardNodeIn(frames); !node.empty()) {
    absl::StrAppend(&text, ", through ", node);
  } else if (python != frames.end()) {
    absl::StrAppend(&text, ", through ", ShortName(*python), " ", LocationOf(*python));
  } else if (const SourceFrame& outermost = frames.back();
             !BareName(outermost.function).empty() &&
             (IsTemplateLibrary(outermost.framework) || IsNvidiaLibrary(outermost.framework))) {
    absl::StrAppend(&text, ", through ", BareName(outermost.function));
  }
  return text + ")";
}

// Keeps the rows of the key frames, and the innermost of the others that fit `limit`.
void Shorten(const CallSite& site, size_t limit, std::vector<Row>& rows) {
  const std::vector<const SourceFrame*> keys = site.KeyFrames();
  size_t others = limit - std::min(limit, keys.size());
  std::vector<Row> kept;
  for (const Row& row : rows) {
    const bool is_key = std::ranges::count(keys, row.frames.data()) != 0;
    if (!is_key && others == 0) continue;
    others -= is_key ? 0 : 1;
    kept.push_back(row);
  }
  rows = std::move(kept);
}

}  // namespace

void AppendLine(std::string& out, std::string_view line) {
  absl::StrAppend(&out, Printable(line), "\n");
}

void AppendStack(std::string& out, const CallSite& site, size_t limit) {
  std::vector<Row> rows = Fold(site);
  Shorten(site, limit, rows);
  const bool counts_rest = limit > kFewRows;
  size_t column = 0;
  for (const Row& row : rows) {
    const size_t size = ShortName(row.frames.front()).size();
    if (!row.is_folded && size <= kWidestColumn) column = std::max(column, size);
  }
  const SourceFrame* next = site.stack.data();
  for (const Row& row : rows) {
    const SourceFrame& frame = row.frames.front();
    if (counts_rest && &frame != next)
      AppendLine(out, absl::StrCat("       (", Counted(&frame - next, "frame"), ")"));
    const std::string text =
        row.is_folded ? Summarise(row.frames)
                      : absl::StrFormat("%-*s  %s%s%s", column, ShortName(frame), LocationOf(frame),
                                        frame.source.empty() ? "" : "  ", frame.source);
    AppendLine(out, absl::StrCat(&row == rows.data() ? "    at " : "       ", text));
    next = &frame + row.frames.size();
  }
  if (const size_t rest = site.stack.data() + site.stack.size() - next; counts_rest && rest != 0) {
    AppendLine(out, absl::StrCat("       and ", Counted(rest, "more frame")));
  }
  if (site.NamesThread() && site.PythonLine() == nullptr) {
    const std::string id = site.thread_id != 0 ? absl::StrCat(" (", site.thread_id, ")") : "";
    AppendLine(
        out, absl::StrCat("    on thread ", site.thread_name, id, ", which has no Python frames"));
  }
}

}  // namespace cuvet
