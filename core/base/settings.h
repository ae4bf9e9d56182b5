// Environment variables, and the `key=value` lists that options and suppressions are written in.
#ifndef CUVET_CORE_BASE_SETTINGS_H_
#define CUVET_CORE_BASE_SETTINGS_H_

#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

struct Setting {
  std::string key;
  std::string value;
  // Why this part of the list is not a setting. Empty if it is one.
  std::string problem;
};

// Empty if the variable is not set.
std::string Environment(const char* name);

// Splits at any of `separators`. A value in single or double quotes may hold them; inside the
// quotes, a doubled quote stands for one.
std::vector<Setting> SplitSettings(std::string_view text, std::string_view separators);

// `value` in a form that SplitSettings reads back, whatever the separators.
std::string Quoted(std::string_view value);

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_SETTINGS_H_
