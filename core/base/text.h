// Numbers and names as messages show them.
#ifndef CUVET_CORE_BASE_TEXT_H_
#define CUVET_CORE_BASE_TEXT_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace cuvet {

// "30,720"
std::string Grouped(uint64_t number);

// "1 row", "1,024 rows"
std::string Counted(uint64_t count, std::string_view noun);
inline std::string Bytes(uint64_t count) { return Counted(count, "byte"); }

// "0x7f2ea2800000"
std::string Hex(uint64_t number);

// "; the nearest is 'leak_check'": the candidate that the fewest edits separate from `word`.
std::string SuggestNearest(std::string_view word, std::span<const std::string_view> candidates);

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words);
bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes);

// The C++ name behind a symbol, or the symbol itself if it is not mangled.
std::string Demangle(const char* symbol);

// A demangled function's name, without its return type and parameters.
std::string_view FunctionName(std::string_view demangled);

// What follows the last of the characters `type_ends` that stands outside all brackets.
std::string_view WithoutReturnType(std::string_view function, std::string_view type_ends);

// The name without scope or template arguments: "Fill" for "ns::Fill<int>". Empty for an operator.
std::string_view BareName(std::string_view function);

// What stands between the parentheses of a demangled function's parameter list.
std::string_view ParameterList(std::string_view demangled);

// +1 for an opening bracket of any sort, -1 for a closing one, otherwise 0.
int BracketStep(char c);

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_TEXT_H_
