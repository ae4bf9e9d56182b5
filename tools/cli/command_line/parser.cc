#include "tools/cli/command_line/parser.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "core/base/terminal.h"
#include "core/base/text.h"
#include "core/options/options.h"

namespace cuvet {
namespace {

using Words = std::span<const std::string>;

const std::string& TakeFirst(Words& words) {
  const std::string& first = words.front();
  words = words.subspan(1);
  return first;
}

absl::Status CheckValue(const Flag& flag, std::string_view value) {
  if (flag.check) return flag.check(value);
  bool is_on = false;
  return flag.value_name.empty() ? ParseSwitch(value, is_on) : absl::OkStatus();
}

std::string ExplainUnknownFlag(const Command& command, std::string_view name) {
  if (command.explain_unknown_flag != nullptr) {
    if (std::optional<std::string> message = command.explain_unknown_flag(name)) return *message;
  }
  std::vector<std::string_view> names;
  for (const Flag& flag : command.flags) {
    if (!flag.help.empty()) names.push_back(flag.name);
  }
  return absl::StrCat("unknown flag ", name, SuggestNearest(name, names));
}

// Finds the value of the flag that `word` holds: in `word` itself, or next in `rest`.
std::optional<std::string> TakeValue(const Flag& flag, const std::string& word, Words& rest) {
  const bool is_short = !word.starts_with("--");
  if (is_short && word != flag.short_name) return word.substr(word[2] == '=' ? 3 : 2);
  if (!is_short && word != flag.name) return word.substr(flag.name.size() + 1);
  if (flag.value_name.empty()) {
    const bool has_value = !rest.empty() && std::ranges::count(flag.spaced_values, rest[0]) != 0;
    return has_value ? TakeFirst(rest) : "1";
  }
  if (rest.empty() || rest[0].starts_with("--")) return std::nullopt;
  return TakeFirst(rest);
}

// Returns false for an unknown flag, after which a value cannot be told from an operand.
bool TakeFlag(const Command& command, Words& words, Arguments& parsed) {
  const std::string& word = TakeFirst(words);
  const std::string name = word.substr(0, word.find('='));
  const auto flag = std::ranges::find_if(command.flags, [&](const Flag& known) {
    // Only a short flag with a value may be joined to it, as in -oPATH.
    return name == known.name ||
           (known.value_name.empty() ? word : word.substr(0, 2)) == known.short_name;
  });
  if (flag == command.flags.end()) {
    parsed.problems.push_back(ExplainUnknownFlag(command, name));
    return false;
  }
  const auto complain = [&](const auto&... parts) {
    parsed.problems.push_back(absl::StrCat(parts...));
  };
  // Otherwise `--guard 0 ./app` would run a program called 0.
  if (command.operands == Command::Operands::kCommandLine && flag->value_name.empty() &&
      word == name && !words.empty() && (words[0] == "0" || words[0] == "1")) {
    complain("a switch takes its value after '=': ", word, "=", words[0]);
  }
  const std::optional<std::string> value = TakeValue(*flag, word, words);
  if (!value) {
    complain(flag->name, " needs a value: ", flag->name, " ", flag->value_name);
  } else if (const absl::Status status = CheckValue(*flag, *value); !status.ok()) {
    complain(flag->name, ": ", status.message());
  } else if (!flag->may_repeat && !flag->value_name.empty() && parsed.Last(flag->name)) {
    complain(flag->name, " may be given only once");
  } else {
    parsed.flags.emplace_back(flag->name, *value);
  }
  return true;
}

}  // namespace

std::vector<std::string> Arguments::All(std::string_view flag) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : flags) {
    if (name == flag) values.push_back(value);
  }
  return values;
}

std::optional<std::string> Arguments::Last(std::string_view flag) const {
  const std::vector<std::string> values = All(flag);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

bool Arguments::IsOn(std::string_view flag) const {
  bool is_on = false;
  return ParseSwitch(Last(flag).value_or("0"), is_on).ok() && is_on;
}

Arguments ParseArguments(const Command& command, Words words) {
  using enum Command::Operands;
  Arguments parsed;
  while (!words.empty() && words[0] != "--") {
    if (words[0].starts_with('-') && words[0] != "-") {
      if (!TakeFlag(command, words, parsed)) return parsed;
    } else if (command.operands == kCommandLine) {
      break;
    } else {
      parsed.operands.push_back(TakeFirst(words));
    }
  }
  if (!words.empty() && words[0] == "--") TakeFirst(words);
  parsed.operands.insert(parsed.operands.end(), words.begin(), words.end());
  const size_t most = command.operands == kNone ? 0 : command.operands == kAtMostOne ? 1 : SIZE_MAX;
  if (parsed.operands.size() > most) {
    parsed.problems.push_back(absl::StrCat("unexpected argument '", parsed.operands[most], "'"));
  }
  return parsed;
}

int Refuse(const Problems& problems) {
  const std::string prefix = Painter::For(STDERR_FILENO)(Colour::kRed, "cuvet:");
  for (const std::string& problem : problems) {
    std::cerr << prefix << " " << Printable(problem) << "\n";
  }
  return kUsageError;
}

}  // namespace cuvet
