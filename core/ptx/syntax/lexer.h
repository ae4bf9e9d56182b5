#ifndef CUVET_CORE_PTX_SYNTAX_LEXER_H_
#define CUVET_CORE_PTX_SYNTAX_LEXER_H_

// Splits PTX into tokens.

#include <string_view>

namespace cuvet::ptx {

struct Token {
  enum Kind {
    kEnd,
    kInvalid,     // A stray character, or a string or comment that is not closed.
    kName,        // ld, %r1, $L__BB0_1
    kDottedName,  // .entry, .global, .L2::128B
    kNumber,      // 12, 0xffU, 0f3F800000, 8.7
    kString,      // With its quotes.
    kPunctuation,
  };

  Kind kind = kEnd;
  std::string_view text;
  int line = 0;
};

class Lexer {
 public:
  Lexer(std::string_view text, int first_line) : rest_(text), line_(first_line) {}

  // Returns kEnd for ever once the text is used up.
  Token Next();

 private:
  // Returns false if a comment is not closed.
  bool SkipBlanksAndComments();
  Token Take(Token::Kind kind, size_t length);
  size_t EndOfName(size_t from) const;
  size_t EndOfDottedName() const;
  size_t EndOfNumber() const;
  char At(size_t index) const { return index < rest_.size() ? rest_[index] : '\0'; }

  std::string_view rest_;
  int line_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_SYNTAX_LEXER_H_
