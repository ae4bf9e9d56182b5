#include "core/ptx/syntax/token_reader.h"

#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace cuvet::ptx {
namespace {

constexpr int kDeepestExpression = 32;

// As in C. Zero for anything that is not a binary operator.
int PrecedenceOf(std::string_view text) {
  if (text == "*" || text == "/") return 6;
  if (text == "+" || text == "-") return 5;
  if (text == "<<" || text == ">>") return 4;
  return text == "&" ? 3 : text == "^" ? 2 : text == "|" ? 1 : 0;
}

// Returns nullopt where the result would depend on whether the operands are signed.
std::optional<uint64_t> ApplyOperator(char name, uint64_t left, uint64_t right) {
  const bool are_small = left <= INT64_MAX && right <= INT64_MAX;
  switch (name) {
    case '*':
      return left * right;
    case '/':
      return are_small && right != 0 ? std::optional(left / right) : std::nullopt;
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '<':
      return right < 64 ? std::optional(left << right) : std::nullopt;
    case '>':
      return are_small && right < 64 ? std::optional(left >> right) : std::nullopt;
    case '&':
      return left & right;
    case '^':
      return left ^ right;
    default:
      return left | right;
  }
}

}  // namespace

TokenReader::TokenReader(std::string_view text, int first_line) : lexer_(text, first_line) {
  Take();
}

std::string_view TokenReader::TextSince(const Token& first) const {
  if (!status_.ok() || last_.text.data() < first.text.data()) return {};
  return {first.text.begin(), last_.text.end()};
}

Token TokenReader::Take() {
  if (!status_.ok()) return next_;
  last_ = std::exchange(next_, lexer_.Next());
  if (next_.kind == Token::kInvalid) FailAtNextToken();
  return last_;
}

bool TokenReader::TakeIf(std::string_view text) {
  if (!PeekIs(text)) return false;
  Take();
  return true;
}

std::string_view TokenReader::Expect(Token::Kind kind) {
  if (next_.kind != kind) FailAtNextToken();
  return Take().text;
}

void TokenReader::Expect(std::string_view text) {
  if (!TakeIf(text)) FailAtNextToken();
}

void TokenReader::SkipUntilClosed() {
  for (int depth = 1; depth > 0;) {
    if (AtEnd()) return FailAtNextToken();
    const Token token = Take();
    const bool is_angle = token.text.starts_with('<') || token.text.starts_with('>');
    if (token.kind == Token::kPunctuation && !is_angle) depth += BracketStep(token.text[0]);
  }
}

int64_t TokenReader::ExpectLiteral() {
  const std::optional<uint64_t> value = ParseIntegerLiteral(next_.text);
  if (!value) FailAtNextToken();
  Take();
  return static_cast<int64_t>(value.value_or(0));
}

void TokenReader::Fail(std::string_view problem) {
  if (!status_.ok()) return;
  status_ = absl::InvalidArgumentError(absl::StrCat("line ", next_.line, " of its PTX ", problem));
  next_ = {};
}

void TokenReader::FailAtNextToken() {
  constexpr size_t kLongestQuote = 40;
  Fail(AtEnd() ? "ends too soon"
               : absl::StrCat("has an unexpected '",
                              absl::CHexEscape(next_.text.substr(0, kLongestQuote)), "'"));
}

uint64_t TokenReader::ReadUnary(int depth) {
  if (depth > kDeepestExpression) FailAtNextToken();
  if (TakeIf("+")) return ReadUnary(depth + 1);
  if (TakeIf("-")) return -ReadUnary(depth + 1);
  if (TakeIf("~")) return ~ReadUnary(depth + 1);
  if (!TakeIf("(")) return ExpectLiteral();
  const int64_t value = ReadExpression(0, depth + 1);
  Expect(")");
  return value;
}

int64_t TokenReader::ReadExpression(int least_precedence, int depth) {
  uint64_t value = ReadUnary(depth);
  for (int precedence; (precedence = PrecedenceOf(next_.text)) > least_precedence;) {
    const char name = Take().text[0];
    const std::optional<uint64_t> result =
        ApplyOperator(name, value, ReadExpression(precedence, depth + 1));
    if (!result) Fail("has a constant expression that cuvet cannot evaluate");
    value = result.value_or(0);
  }
  return static_cast<int64_t>(value);
}

std::optional<uint64_t> ParseIntegerLiteral(std::string_view text) {
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const char letter = absl::ascii_tolower(text[1]);
    base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
    text.remove_prefix(base == 8 ? 1 : 2);
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace cuvet::ptx
