// A forgiving reader of PTX: it picks out declarations, and follows pointer parameters to the
// memory accesses that they feed. Control flow and called functions are ignored.

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <map>
#include <utility>

#include "tests/fake_cuda/driver/program.h"

namespace fake_cuda::driver {
namespace {

using Word = std::string_view;

bool Contains(Word text, Word part) { return text.find(part) != Word::npos; }

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || Contains("_$%.:-", {&c, 1});
}

// Floating-point literals give their bits. Anything that is not a number gives zero.
uint64_t Number(Word word) {
  const bool negative = word.starts_with('-');
  if (negative) word.remove_prefix(1);
  const bool hex = word.size() > 2 && word[0] == '0' && Contains("xXfFdD", word.substr(1, 1));
  if (hex) word.remove_prefix(2);
  uint64_t value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value, hex ? 16 : 10);
  return negative ? -value : value;
}

// The size of the type that ends a word such as ".u64" or "ld.global.f32"; otherwise zero.
size_t TypeBytes(Word word) {
  const Word type = word.substr(word.rfind('.') + 1);
  return !type.empty() && Contains("busf", type.substr(0, 1)) ? Number(type.substr(1)) / 8 : 0;
}

size_t VectorLength(Word word) {
  const size_t at = word.find(".v");
  if (at == Word::npos) return 1;
  const size_t length = Number(word.substr(at + 2));
  return length != 0 ? length : VectorLength(word.substr(at + 2));
}

// Splits the text into words and single punctuation marks, without comments and strings.
class Tokens {
 public:
  explicit Tokens(Word text) : rest_(text) { Next(); }

  bool done() const { return token_.empty(); }
  Word Peek() const { return token_; }

  Word Next() {
    SkipBlanks();
    size_t length = 0;
    while (length < rest_.size() && IsWordCharacter(rest_[length])) ++length;
    const Word next = rest_.substr(0, std::max<size_t>(length, 1));
    rest_.remove_prefix(next.size());
    return std::exchange(token_, next);
  }

  bool Take(Word expected) {
    if (token_ != expected) return false;
    Next();
    return true;
  }

  // Follows an opening bracket.
  void SkipGroup(Word open, Word close) {
    for (int depth = 1; depth > 0 && !done();) {
      const Word token = Next();
      depth += (token == open) - (token == close);
    }
  }

 private:
  void SkipBlanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//")) {
        SkipPast("\n");
      } else if (rest_.starts_with("/*")) {
        SkipPast("*/");
      } else if (rest_.starts_with('"')) {
        SkipPast("\"");
      } else if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
        rest_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  void SkipPast(Word end) {
    const size_t at = rest_.find(end, 1);
    rest_.remove_prefix(at == Word::npos ? rest_.size() : at + end.size());
  }

  Word rest_;
  Word token_;
};

struct Declaration {
  Word name;
  size_t element_bytes = 0;
  size_t size = 0;
  size_t alignment = 0;
  bool managed = false;
};

// Reads what follows a state space, such as `.align 8 .b8 name[24]`.
Declaration ReadDeclaration(Tokens& tokens) {
  Declaration declaration;
  size_t count = 1;
  bool describes_pointee = false;
  while (tokens.Peek().starts_with('.') || tokens.Peek() == "(" || tokens.Peek() == ")") {
    const Word word = tokens.Next();
    describes_pointee |= word.starts_with(".ptr");
    declaration.managed |= word == ".managed";
    count *= VectorLength(word);
    if (word.ends_with(".align")) {
      const size_t alignment = Number(tokens.Next());
      if (!describes_pointee) declaration.alignment = alignment;
    } else if (TypeBytes(word) != 0) {
      declaration.element_bytes = TypeBytes(word);
    }
  }
  declaration.name = tokens.Next();
  declaration.alignment =
      std::max({declaration.alignment, declaration.element_bytes * count, size_t{1}});
  while (tokens.Take("[")) {
    count *= Number(tokens.Peek());
    tokens.SkipGroup("[", "]");
  }
  declaration.size = declaration.element_bytes * count;
  return declaration;
}

size_t Aligned(size_t offset, const Declaration& declaration) {
  return (offset + declaration.alignment - 1) / declaration.alignment * declaration.alignment;
}

Variable ReadVariable(Tokens& tokens) {
  const Declaration declaration = ReadDeclaration(tokens);
  Variable variable = {std::string(declaration.name), declaration.size, declaration.managed};
  while (!tokens.done() && !tokens.Take(";")) {
    const Word word = tokens.Next();
    if (!IsWordCharacter(word[0])) continue;
    uint64_t value = Number(word);
    for (size_t i = 0; i < declaration.element_bytes; ++i, value >>= 8) {
      variable.initial_bytes.push_back(static_cast<std::byte>(value));
    }
    // An address, such as generic(name), counts as one element.
    if (tokens.Take("(")) tokens.SkipGroup("(", ")");
  }
  variable.initial_bytes.resize(std::min(variable.initial_bytes.size(), variable.size));
  return variable;
}

class KernelReader {
 public:
  KernelReader(Tokens& tokens, std::map<Word, Declaration> module_shared)
      : tokens_(tokens), unused_shared_(std::move(module_shared)) {}

  KernelCode Read() {
    kernel_.name = tokens_.Next();
    while (!tokens_.done() && !tokens_.Take("{")) ReadHeaderItem();
    for (int depth = 1; depth > 0 && !tokens_.done();) {
      const Word word = tokens_.Next();
      depth += (word == "{") - (word == "}");
      if (word == ".shared") {
        AddShared(ReadDeclaration(tokens_));
      } else if (word == "trap") {
        kernel_.ends_with = CUDA_ERROR_LAUNCH_FAILED;
      } else if (std::islower(static_cast<unsigned char>(word[0])) != 0 && Contains(word, ".")) {
        ReadInstruction(word);
      }
    }
    return std::move(kernel_);
  }

 private:
  void ReadHeaderItem() {
    const Word word = tokens_.Next();
    if (word == ".param") {
      const Declaration declaration = ReadDeclaration(tokens_);
      const size_t offset = Aligned(kernel_.argument_bytes(), declaration);
      kernel_.parameters.push_back({offset, declaration.size});
      parameter_offsets_[declaration.name] = offset;
    } else if (word == ".maxntid") {
      kernel_.max_block = ReadDimensions();
    } else if (word == ".reqntid") {
      kernel_.required_block = ReadDimensions();
    } else if (word == ".reqnctapercluster") {
      kernel_.required_cluster = ReadDimensions();
    }
  }

  Dimensions ReadDimensions() {
    Dimensions dimensions = {1, 1, 1};
    for (unsigned& dimension : dimensions) {
      dimension = Number(tokens_.Next());
      if (!tokens_.Take(",")) break;
    }
    return dimensions;
  }

  void AddShared(const Declaration& declaration) {
    kernel_.static_shared_bytes =
        Aligned(kernel_.static_shared_bytes, declaration) + declaration.size;
  }

  void ReadInstruction(Word opcode) {
    std::vector<Word> operands;
    std::vector<Word> address;  // The base and offset within square brackets.
    bool in_brackets = false;
    while (!tokens_.done() && !tokens_.Take(";")) {
      const Word word = tokens_.Next();
      if (word == "[" || word == "]") in_brackets = word == "[";
      if (IsWordCharacter(word[0])) (in_brackets ? address : operands).push_back(word);
      if (const auto shared = unused_shared_.extract(word)) AddShared(shared.mapped());
    }
    if (operands.empty()) return;
    kernel_.sleeps |= opcode.starts_with("nanosleep");
    if (operands[0] == "__assertfail") kernel_.ends_with = CUDA_ERROR_ASSERT;
    if (address.empty()) {
      FollowArithmetic(opcode, operands);
    } else if (opcode.starts_with("ld.param") && TypeBytes(opcode) == sizeof(CUdeviceptr)) {
      FollowParameterLoad(operands, address);
    } else if (Contains(opcode, ".global") && pointers_.contains(address[0])) {
      AddDereference(pointers_[address[0]], TypeBytes(opcode) * VectorLength(opcode));
    }
  }

  void FollowParameterLoad(const std::vector<Word>& registers, const std::vector<Word>& address) {
    if (!parameter_offsets_.contains(address[0])) return;
    size_t offset = parameter_offsets_[address[0]] + (address.size() > 1 ? Number(address[1]) : 0);
    for (Word name : registers) {
      if (offset + sizeof(CUdeviceptr) <= kernel_.argument_bytes()) loaded_[name] = offset;
      offset += sizeof(CUdeviceptr);
    }
  }

  void FollowArithmetic(Word opcode, const std::vector<Word>& operands) {
    const auto& sources = opcode.starts_with("cvta.to.global") ? loaded_ : pointers_;
    for (size_t i = 1; i < operands.size(); ++i) {
      if (const auto source = sources.find(operands[i]); source != sources.end()) {
        pointers_[operands[0]] = source->second;
        return;
      }
    }
  }

  void AddDereference(size_t offset, size_t alignment) {
    for (KernelCode::Dereference& known : kernel_.dereferences) {
      if (known.offset != offset) continue;
      known.alignment = std::max(known.alignment, alignment);
      return;
    }
    kernel_.dereferences.push_back({offset, std::max<size_t>(alignment, 1)});
  }

  Tokens& tokens_;
  KernelCode kernel_;
  std::map<Word, Declaration> unused_shared_;  // Module-scope variables count once named.
  std::map<Word, size_t> parameter_offsets_;
  // From a register to the offset of the argument word that it holds, or that it points into.
  std::map<Word, size_t> loaded_;
  std::map<Word, size_t> pointers_;
};

}  // namespace

Program ParsePtx(std::string_view ptx) {
  Program program;
  std::map<Word, Declaration> shared;
  for (Tokens tokens(ptx); !tokens.done();) {
    const Word word = tokens.Next();
    if (word == ".entry") {
      program.kernels.push_back(KernelReader(tokens, shared).Read());
    } else if (word == ".global" || word == ".const") {
      Variable variable = ReadVariable(tokens);
      if (variable.size != 0) program.variables.push_back(std::move(variable));
    } else if (word == ".shared") {
      const Declaration declaration = ReadDeclaration(tokens);
      if (declaration.size != 0) shared[declaration.name] = declaration;
    } else if (word == "{" || word == "(") {
      tokens.SkipGroup(word, word == "{" ? "}" : ")");
    }
  }
  return program;
}

}  // namespace fake_cuda::driver
