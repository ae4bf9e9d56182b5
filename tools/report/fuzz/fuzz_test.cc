#include <fstream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"
#include "tools/report/fuzz/target.h"

namespace cuvet {
namespace {

constexpr std::string_view kPieces[] = {
    "\"",       "{",        "}",    "[",  "\\",      "\n",      "\r",
    "=",        "#",        "*",    "<",  "\\u001b", "\\u0000", "\\ud800",
    "\xff\xfe", "\x1f\x8b", "\xc3", "-1", "1e308",   "0",       "18446744073709551615",
    "null"};

std::vector<std::string> LinesOf(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line + "\n");
  return lines;
}

void Mutate(std::string& text, std::mt19937& random) {
  const size_t at = random() % (text.size() + 1);
  const std::string_view piece = kPieces[random() % std::size(kPieces)];
  const size_t number = text.find_first_of("0123456789", at);
  if (const auto way = random() % 4; way == 0) {
    text.erase(at, random() % 32);
  } else if (way == 1 || number == std::string::npos) {
    text.insert(at, piece);
  } else {
    text.replace(number, text.find_first_not_of("0123456789", number) - number, piece);
  }
}

class Fuzz : public testing::TestWithParam<const char*> {};

TEST_P(Fuzz, MutatedLinesBreakNoProperty) {
  const std::vector<std::string> lines = LinesOf(GetParam());
  ASSERT_FALSE(lines.empty());
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 1000; ++round) {
    std::string input = lines[random() % lines.size()];
    input += lines[random() % lines.size()];
    for (int i = 0; i <= round % 4; ++i) Mutate(input, random);
    ASSERT_EQ(BrokenProperty(input), "") << testing::PrintToString(input);
  }
}

INSTANTIATE_TEST_SUITE_P(Released, Fuzz,
                         testing::Values("tests/commands/released/1/run.jsonl",
                                         "tests/commands/released/1/known.supp"));

}  // namespace
}  // namespace cuvet
