#include "tools/report/fuzz/target.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>
#include <vector>

#include "core/options/options.h"
#include "tools/report/merger.h"
#include "tools/report/writers/writers.h"
#include "utf8/core.h"

namespace cuvet {
namespace {

bool IsPlainText(std::string_view text) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
  return utf8::is_valid(text.begin(), text.end()) && std::ranges::none_of(text, is_control);
}

bool ReadsBackTheSame(const Suppressions::Entry& entry) {
  std::vector<std::string> problems;
  const Suppressions again = Suppressions::Parse(BytesOf(entry.text), "again", problems);
  return again.entries().size() == 1 && again.entries()[0].text == entry.text;
}

}  // namespace

std::string BrokenProperty(std::string_view input) {
  std::vector<std::string> problems;
  ParseOptions(input, problems);
  Suppressions suppressions = Suppressions::Parse(BytesOf(input), "input", problems);
  if (!std::ranges::all_of(suppressions.entries(), ReadsBackTheSame)) {
    return "a suppression's text reads back as another";
  }

  Merger merger({.suppression_files = {{"input", std::move(suppressions)}}});
  merger.Read("input", BytesOf(input));
  const MergedLogs logs = std::move(merger).Finish();
  if (logs.process_count == 0 && logs.Passes()) return "a log without records passes";
  for (const ReportFormat& format : kReportFormats) {
    std::ostringstream out;
    format.write(logs, {}, out);
    if (!IsPlainText(out.view())) return std::string(format.name) + " is not plain UTF-8";
  }
  return "";
}

}  // namespace cuvet

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string broken = cuvet::BrokenProperty({reinterpret_cast<const char*>(bytes), size});
  if (broken.empty()) return 0;
  std::fputs(broken.c_str(), stderr);
  std::abort();
}
