// As in cuda-python, hundreds of functions that are not the runtime's load names like its own.
#include <array>
#include <cstddef>
#include <utility>

namespace {

template <std::size_t kNumber>
const char* Name() {
  static constexpr char kName[] = {'c', 'u', 'd', 'a', 'A' + kNumber / 26, 'a' + kNumber % 26,
                                   '\0'};
  return kName;
}

template <std::size_t... kNumbers>
constexpr auto AllNames(std::index_sequence<kNumbers...>) {
  return std::array{&Name<kNumbers>...};
}

constexpr auto kFunctions = AllNames(std::make_index_sequence<400>());

[[gnu::constructor]] void Keep() { asm("" : : "r"(kFunctions.data())); }

}  // namespace
