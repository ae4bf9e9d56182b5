#include "core/ptx/syntax/module.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/ptx/syntax/token_reader.h"

namespace cuvet::ptx {
namespace {

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view text) : in_(text, 1) {}

  absl::StatusOr<Module> Parse() && {
    ReadHeader();
    while (!in_.AtEnd()) ReadTopLevelItem();
    if (!in_.status().ok()) return in_.status();
    return std::move(module_);
  }

 private:
  void ReadHeader() {
    in_.Expect(".version");
    const std::pair<std::string_view, std::string_view> version =
        absl::StrSplit(in_.Peek().text, '.');
    uint32_t major = 0;
    uint32_t minor = 0;
    if (!absl::SimpleAtoi(version.first, &major) || !absl::SimpleAtoi(version.second, &minor) ||
        major > 99 || minor > 9) {
      return in_.FailAtNextToken();
    }
    in_.Take();
    module_.version = static_cast<int>(major * 10 + minor);
    in_.Expect(".target");
    do {
      module_.targets.push_back(in_.Expect(Token::kName));
    } while (in_.TakeIf(","));
    if (!in_.TakeIf(".address_size") || !in_.TakeIf("64")) in_.Fail("asks for 32-bit addresses");
  }

  void ReadTopLevelItem() {
    if (in_.TakeIf(".file")) {
      const int64_t number = in_.ExpectLiteral();
      module_.files[number] = in_.Expect(Token::kString);
      while (in_.TakeIf(",")) in_.ExpectLiteral();  // The file's time and size.
    } else if (in_.TakeIf(".section")) {
      in_.Expect(Token::kDottedName);
      in_.Expect("{");
      in_.SkipUntilClosed();
    } else if (in_.PeekIs(".pragma")) {
      const Token first = in_.Peek();
      SkipStatement();
      module_.pragmas.push_back(in_.TextSince(first));
    } else if (in_.PeekIs(".alias")) {
      SkipStatement();  // The alias stays a function without a body.
    } else if (in_.Peek().kind == Token::kDottedName) {
      ReadDeclaration();
    } else {
      in_.FailAtNextToken();
    }
  }

  void ReadDeclaration() {
    const Token first = in_.Peek();
    Module::Declaration declaration = {.line = first.line};
    while (!in_.AtEnd() && in_.Peek().kind != Token::kName) {
      const Token token = in_.Take();
      if (token.text == ".entry") declaration.kind = Module::Declaration::kKernel;
      if (token.text == ".func") declaration.kind = Module::Declaration::kFunction;
      if (token.text == "(") in_.SkipUntilClosed();  // A result, or attributes.
    }
    const std::string_view name = in_.Expect(Token::kName);
    if (declaration.kind == Module::Declaration::kVariable) {
      SkipStatement();
    } else {
      declaration.has_body = SkipFunction();
    }
    declaration.text = in_.TextSince(first);
    Module::Declaration& known = module_.declarations[name];
    if (!known.has_body) known = declaration;
  }

  void SkipStatement() {
    while (!in_.AtEnd() && !in_.PeekIs(";")) in_.Take();
    in_.Expect(";");
  }

  // Returns whether the function has a body.
  bool SkipFunction() {
    while (!in_.AtEnd() && !in_.PeekIs(";")) {
      const Token token = in_.Take();
      if (token.text == ".pragma") SkipStatement();
      if (token.text == "{") {
        in_.SkipUntilClosed();
        return true;
      }
    }
    in_.Expect(";");
    return false;
  }

  TokenReader in_;
  Module module_;
};

}  // namespace

absl::StatusOr<Module> ParseModule(std::string_view text) {
  return ModuleParser(text.substr(0, text.find('\0'))).Parse();
}

}  // namespace cuvet::ptx
