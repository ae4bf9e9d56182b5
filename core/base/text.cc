#include "core/base/text.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace cuvet {
namespace {

constexpr size_t kNone = std::string_view::npos;

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

// The position of the '(' that matches the last ')', or kNone if there is no parameter list.
size_t ParametersStart(std::string_view demangled) {
  int depth = 0;
  for (size_t at = demangled.rfind(')'); at != kNone; --at) {
    depth += demangled[at] == ')' ? 1 : demangled[at] == '(' ? -1 : 0;
    if (depth != 0) continue;
    // Debug information names a lambda's body without its parameters.
    const std::string_view name = demangled.substr(0, at);
    return name == "operator" || name.ends_with("::operator") ? kNone : at;
  }
  return kNone;
}

}  // namespace

std::string Grouped(uint64_t number) {
  std::string digits = absl::StrCat(number);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string Counted(uint64_t count, std::string_view noun) {
  return absl::StrCat(Grouped(count), " ", noun, count == 1 ? "" : "s");
}

std::string Hex(uint64_t number) { return absl::StrCat("0x", absl::Hex(number)); }

std::string SuggestNearest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t kLongestCompared = 40;
  std::pair<size_t, std::string_view> nearest = {SIZE_MAX, ""};
  for (const std::string_view candidate : candidates) {
    const size_t distance = EditDistance(word.substr(0, kLongestCompared), candidate);
    if (distance < nearest.first) nearest = {distance, candidate};
  }
  return absl::StrCat("; the nearest is '", nearest.second, "'");
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

std::string Demangle(const char* symbol) {
  // Without the prefix, a C function called "f" would come back as "float".
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

std::string_view FunctionName(std::string_view demangled) {
  const std::string_view name = demangled.substr(0, ParametersStart(demangled));
  // Only templates have their return type in the symbol.
  return name.ends_with('>') ? WithoutReturnType(name, " ") : name;
}

std::string_view WithoutReturnType(std::string_view function, std::string_view type_ends) {
  int depth = 0;
  for (size_t at = function.size(); at-- > 0;) {
    depth += BracketStep(function[at]);
    const bool ends_type = depth == 0 && type_ends.find(function[at]) != kNone;
    if (ends_type && at + 1 < function.size()) return function.substr(at + 1);
  }
  return function;
}

std::string_view BareName(std::string_view function) {
  for (int depth = 0; !function.empty() && (depth != 0 || function.back() == '>');) {
    depth += BracketStep(function.back());
    function.remove_suffix(1);
  }
  const auto start = std::find_if(function.rbegin(), function.rend(),
                                  [](char c) { return !absl::ascii_isalnum(c) && c != '_'; });
  return {start.base(), function.end()};
}

std::string_view ParameterList(std::string_view demangled) {
  const size_t start = ParametersStart(demangled);
  if (start == kNone) return {};
  return demangled.substr(start + 1, demangled.rfind(')') - start - 1);
}

int BracketStep(char c) {
  if (std::string_view("(<[{").find(c) != kNone) return 1;
  return std::string_view(")>]}").find(c) != kNone ? -1 : 0;
}

}  // namespace cuvet
