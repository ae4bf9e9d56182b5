#ifndef CUVET_SHIM_STATIC_RUNTIME_PATCH_OBJECT_FILE_H_
#define CUVET_SHIM_STATIC_RUNTIME_PATCH_OBJECT_FILE_H_

#include <optional>
#include <span>
#include <string_view>

#include "core/base/loaded_objects.h"
#include "core/elf/elf_file.h"

namespace cuvet {

// Reads no file. The result lives as long as the object stays loaded.
std::span<const Elf64_Phdr> SegmentsOf(const LoadedObject& object);

// Where an object's linkage table holds the address of another library's function.
struct ImportSlot {
  Address address = 0;  // Zero if there is none.
  bool is_sealed = false;

  // Sends the object's own calls to `hook`. Returns false if the slot cannot be written.
  bool Redirect(void* hook) const;
};

// The file of a loaded object, for the parts that the loader leaves out.
class ObjectFile {
 public:
  struct Code {
    std::string_view loaded;
    std::string_view on_disk;
  };

  explicit ObjectFile(const LoadedObject& object);
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;
  ~ObjectFile();

  // Empty if the file cannot be read, or is evidently not the one that was loaded.
  const std::optional<ElfFile>& elf() const { return elf_; }

  // Empty unless all of the function lies in a read-only segment of code.
  std::optional<Code> CodeOf(const Elf64_Sym& function) const;

  // Whether the object is linked to a library whose name starts so.
  bool Needs(std::string_view library) const;

  ImportSlot SlotOf(std::string_view function) const;

 private:
  bool IsSealed(Address address) const;

  Address bias_;
  std::span<const Elf64_Phdr> segments_;
  std::string_view bytes_;
  std::optional<ElfFile> elf_;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_PATCH_OBJECT_FILE_H_
