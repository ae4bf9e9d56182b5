#include "core/report/stack_format.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/text.h"
#include "nlohmann/json.hpp"

namespace cuvet {
namespace {

constexpr size_t kLongestName = 100;
constexpr size_t kWidestColumn = 40;

std::string ShortName(const SourceFrame& frame) {
  if (frame.function.empty()) return "??";
  if (frame.function.size() <= kLongestName) return frame.function;
  return absl::StrCat(frame.function.substr(0, kLongestName), "...");
}

}  // namespace

void AppendLine(std::string& out, std::string_view line) {
  for (const char c : line) out += absl::ascii_iscntrl(c) ? '?' : c;
  out += '\n';
}

void AppendStack(std::string& out, const CallSite& site, size_t limit) {
  const auto shown = std::span(site.stack).first(std::min(limit, site.stack.size()));
  size_t column = 0;
  for (const SourceFrame& frame : shown) {
    if (const size_t size = ShortName(frame).size(); size <= kWidestColumn) {
      column = std::max(column, size);
    }
  }
  for (const SourceFrame& frame : shown) {
    AppendLine(out, absl::StrFormat("    %s %-*s  %s", &frame == shown.data() ? "at" : "  ", column,
                                    ShortName(frame), LocationOf(frame)));
  }
  if (site.stack.size() > limit) {
    AppendLine(out, absl::StrCat("       and ", Counted(site.stack.size() - limit, "more frame")));
  }
}

void AddSite(nlohmann::ordered_json& object, const CallSite& site) {
  object["api"] = site.api;
  auto& stack = object["stack"] = nlohmann::ordered_json::array();
  for (const SourceFrame& frame : site.stack) {
    auto& entry = stack.emplace_back();
    entry["function"] = frame.function.empty() ? "??" : frame.function;
    if (!frame.file.empty()) entry["file"] = frame.file;
    if (frame.line != 0) entry["line"] = frame.line;
    if (!frame.library.empty()) entry["library"] = frame.library;
    entry["offset"] = Hex(frame.offset);
  }
}

}  // namespace cuvet
