#include "core/ptx/syntax/lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace cuvet::ptx {
namespace {

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; }

}  // namespace

Token Lexer::Next() {
  if (!SkipBlanksAndComments()) return Take(Token::kInvalid, rest_.size());
  if (rest_.empty()) return Take(Token::kEnd, 0);
  const char first = rest_[0];
  if (absl::ascii_isdigit(first)) return Take(Token::kNumber, EndOfNumber());
  if (IsNameCharacter(first) || (first == '%' && IsNameCharacter(At(1))))
    return Take(Token::kName, EndOfName(1));
  if (first == '.' && IsNameCharacter(At(1))) return Take(Token::kDottedName, EndOfDottedName());
  if (first == '"') {
    size_t end = 1;
    while (end < rest_.size() && At(end) != '"' && At(end) != '\n') end += At(end) == '\\' ? 2 : 1;
    return At(end) == '"' ? Take(Token::kString, end + 1) : Take(Token::kInvalid, 1);
  }
  if (rest_.starts_with("<<") || rest_.starts_with(">>")) return Take(Token::kPunctuation, 2);
  return Take(
      absl::StrContains("{}[]()<>,;:@!|&^~+-*/=", first) ? Token::kPunctuation : Token::kInvalid,
      1);
}

bool Lexer::SkipBlanksAndComments() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) return false;
      length = end + 2;
    } else if (!absl::ascii_isspace(rest_[0])) {
      break;
    }
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
  return true;
}

Token Lexer::Take(Token::Kind kind, size_t length) {
  const Token token = {kind, rest_.substr(0, length), line_};
  rest_.remove_prefix(length);
  return token;
}

size_t Lexer::EndOfName(size_t from) const {
  while (IsNameCharacter(At(from))) ++from;
  return from;
}

size_t Lexer::EndOfDottedName() const {
  size_t end = EndOfName(1);
  while (At(end) == ':' && At(end + 1) == ':') end = EndOfName(end + 2);
  return end;
}

size_t Lexer::EndOfNumber() const {
  size_t end = EndOfName(1);
  if (At(end) == '.') end = EndOfName(end + 1);
  // In 0x1e+2 and 0f3F80000E-1 the letter is a digit, and no exponent.
  const bool is_decimal = At(0) != '0' || !absl::ascii_isalpha(At(1));
  if (is_decimal && absl::ascii_tolower(At(end - 1)) == 'e' && (At(end) == '+' || At(end) == '-'))
    end = EndOfName(end + 1);
  return end;
}

}  // namespace cuvet::ptx
