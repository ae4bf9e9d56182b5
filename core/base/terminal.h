// Text on its way to a terminal.
#ifndef CUVET_CORE_BASE_TERMINAL_H_
#define CUVET_CORE_BASE_TERMINAL_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace cuvet {

// Returns valid UTF-8 that is safe for a terminal and for XML. Control characters (newlines and
// tabs too), bidi controls and what XML forbids become '?'; invalid sequences become U+FFFD.
std::string Printable(std::string_view text);

enum class Colour : uint8_t {
  kBold = 1,
  kFaint = 2,
  kRed = 31,
  kGreen = 32,
  kYellow = 33,
  kCyan = 36
};

// Colours text, or by default leaves it plain.
class Painter {
 public:
  // Colours only for a terminal that can show them, and not if NO_COLOR is set.
  static Painter For(int descriptor);

  std::string operator()(Colour colour, std::string_view text) const;

 private:
  bool is_on_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_TERMINAL_H_
