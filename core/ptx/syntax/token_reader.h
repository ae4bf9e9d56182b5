#ifndef CUVET_CORE_PTX_SYNTAX_TOKEN_READER_H_
#define CUVET_CORE_PTX_SYNTAX_TOKEN_READER_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "core/ptx/syntax/lexer.h"

namespace cuvet::ptx {

// What both parsers need of a stream of tokens. After the first failure the stream is at its end,
// so a parser's loops stop without a test after each step.
class TokenReader {
 public:
  TokenReader(std::string_view text, int first_line);

  const absl::Status& status() const { return status_; }
  bool AtEnd() const { return next_.kind == Token::kEnd; }
  const Token& Peek() const { return next_; }
  bool PeekIs(std::string_view text) const { return next_.text == text; }
  // The text from the start of `first` to the end of the token that was taken last.
  std::string_view TextSince(const Token& first) const;

  Token Take();
  bool TakeIf(std::string_view text);
  std::string_view Expect(Token::Kind kind);
  void Expect(std::string_view text);
  // Takes everything up to the bracket that closes the one just taken.
  void SkipUntilClosed();

  // A literal, or an expression of literals such as 4 * (1 << 3).
  int64_t ExpectInteger() { return ReadExpression(0, 0); }
  // One literal.
  int64_t ExpectLiteral();

  void Fail(std::string_view problem);
  void FailAtNextToken();

 private:
  uint64_t ReadUnary(int depth);
  int64_t ReadExpression(int least_precedence, int depth);

  Lexer lexer_;
  Token next_;
  Token last_;
  absl::Status status_;
};

// Returns nullopt for a floating-point literal, or one that does not fit 64 bits.
std::optional<uint64_t> ParseIntegerLiteral(std::string_view text);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SYNTAX_TOKEN_READER_H_
