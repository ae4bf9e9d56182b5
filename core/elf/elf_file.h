#ifndef CUVET_CORE_ELF_ELF_FILE_H_
#define CUVET_CORE_ELF_ELF_FILE_H_

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace cuvet {

// Reads a T from the start of `bytes`. If `bytes` is too short, the rest of the T is zero.
template <typename T>
T ReadAs(std::string_view bytes) {
  T value = {};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

// Like substr, but returns an empty view if `offset` is out of range.
inline std::string_view Slice(std::string_view bytes, uint64_t offset, uint64_t size = SIZE_MAX) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

// Reads the sections and symbols of a 64-bit ELF file in memory. Every offset is bounds-checked.
class ElfFile {
 public:
  // Returns nullopt if `bytes` is not a 64-bit ELF file, or its section table is cut short.
  static std::optional<ElfFile> Parse(std::string_view bytes);

  size_t section_count() const { return headers_.size() / sizeof(Elf64_Shdr); }
  // Returns a zeroed header if `index` is out of range.
  Elf64_Shdr Section(size_t index) const;
  std::optional<Elf64_Shdr> FindSection(std::string_view name) const;
  std::string_view ContentsOf(const Elf64_Shdr& section) const;

  // Visits the defined functions of the full symbol table, which a stripped file lacks.
  void ForEachFunction(absl::FunctionRef<void(std::string_view name, const Elf64_Sym&)>) const;

 private:
  std::string_view bytes_;
  std::string_view headers_;
  std::string_view section_names_;
};

// The string that starts at `offset` in a table of strings.
std::string_view StringAt(std::string_view table, uint64_t offset);

}  // namespace cuvet

#endif  // CUVET_CORE_ELF_ELF_FILE_H_
