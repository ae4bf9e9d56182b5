#ifndef CUVET_SHIM_STATIC_RUNTIME_PATCH_OBJECT_FILE_H_
#define CUVET_SHIM_STATIC_RUNTIME_PATCH_OBJECT_FILE_H_

#include <optional>
#include <span>
#include <string_view>

#include "core/base/loaded_objects.h"
#include "core/base/mapped_file.h"
#include "core/elf/elf_file.h"

namespace cuvet {

// The object's program headers, read from memory. They are valid while the object stays loaded.
std::span<const Elf64_Phdr> SegmentsOf(const LoadedObject& object);

// Maps a loaded object's file, to read the parts that are not loaded, such as the symbol table.
class ObjectFile {
 public:
  struct Code {
    std::string_view loaded;
    std::string_view on_disk;
  };

  explicit ObjectFile(const LoadedObject& object);

  // Empty if the file cannot be read, or is evidently not the one that was loaded.
  const std::optional<ElfFile>& elf() const { return elf_; }

  // The function's code, or nullopt unless all of it lies in a read-only executable segment.
  std::optional<Code> CodeOf(const Elf64_Sym& function) const;

  // Whether its read-only data has this text. Even a stripped file has its strings.
  bool Mentions(std::string_view text) const;

 private:
  Address bias_;
  std::span<const Elf64_Phdr> segments_;
  MappedFile file_;
  std::optional<ElfFile> elf_;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_PATCH_OBJECT_FILE_H_
