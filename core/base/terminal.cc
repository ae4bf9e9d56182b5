#include "core/base/terminal.h"

#include <unistd.h>

#include <iterator>

#include "absl/strings/str_cat.h"
#include "core/base/settings.h"
#include "utf8.h"

namespace cuvet {
namespace {

bool IsControl(char32_t c) {
  const bool sets_direction = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || sets_direction || c == 0xfffe || c == 0xffff;
}

}  // namespace

std::string Printable(std::string_view text) {
  const std::string valid = utf8::replace_invalid(text);
  std::string shown;
  for (auto next = valid.begin(); next != valid.end();) {
    const char32_t c = utf8::unchecked::next(next);
    utf8::unchecked::append(IsControl(c) ? U'?' : c, std::back_inserter(shown));
  }
  return shown;
}

Painter Painter::For(int descriptor) {
  Painter painter;
  painter.is_on_ =
      Environment("NO_COLOR").empty() && Environment("TERM") != "dumb" && isatty(descriptor) != 0;
  return painter;
}

std::string Painter::operator()(Colour colour, std::string_view text) const {
  return is_on_ ? absl::StrCat("\033[", static_cast<int>(colour), "m", text, "\033[0m")
                : std::string(text);
}

}  // namespace cuvet
