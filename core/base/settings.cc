#include "core/base/settings.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace cuvet {
namespace {

std::string TakeUntil(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return std::string(absl::StripAsciiWhitespace(taken));
}

// Returns false if the quote that `text` starts with is never closed.
bool TakeQuoted(std::string_view& text, std::string& value) {
  const std::string_view quote = text.substr(0, 1);
  text.remove_prefix(1);
  while (!text.empty()) {
    if (absl::ConsumePrefix(&text, quote) && !text.starts_with(quote)) return true;
    value += text.front();
    text.remove_prefix(1);
  }
  return false;
}

Setting TakeSetting(std::string_view& text, std::string_view separators) {
  Setting setting{.key = TakeUntil(text, absl::StrCat(separators, "="))};
  if (!absl::ConsumePrefix(&text, "=")) {
    setting.problem = absl::StrCat("'", setting.key, "' is not of the form key=value");
  } else if (!text.starts_with('"') && !text.starts_with('\'')) {
    setting.value = TakeUntil(text, separators);
  } else if (!TakeQuoted(text, setting.value)) {
    setting.problem = absl::StrCat("the quote after '", setting.key, "=' is never closed");
  }
  return setting;
}

}  // namespace

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<Setting> SplitSettings(std::string_view text, std::string_view separators) {
  std::vector<Setting> settings;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    if (separators.find(text.front()) != std::string_view::npos) {
      text.remove_prefix(1);
    } else {
      settings.push_back(TakeSetting(text, separators));
    }
  }
  return settings;
}

std::string Quoted(std::string_view value) {
  return absl::StrCat("\"", absl::StrReplaceAll(value, {{"\"", "\"\""}}), "\"");
}

}  // namespace cuvet
