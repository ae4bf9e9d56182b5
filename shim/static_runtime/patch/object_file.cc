#include "shim/static_runtime/patch/object_file.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace cuvet {

std::span<const Elf64_Phdr> SegmentsOf(const LoadedObject& object) {
  std::span<const Elf64_Phdr> segments;
  VisitObjects([&](const dl_phdr_info& info) {
    if (info.dlpi_addr != object.bias || object.path != info.dlpi_name) return false;
    segments = {info.dlpi_phdr, info.dlpi_phnum};
    return true;
  });
  return segments;
}

ObjectFile::ObjectFile(const LoadedObject& object)
    : bias_(object.bias), segments_(SegmentsOf(object)), file_(object.File()) {
  const std::string_view loaded(reinterpret_cast<const char*>(segments_.data()),
                                segments_.size_bytes());
  if (!loaded.empty() &&
      Slice(file_.bytes(), ReadAs<Elf64_Ehdr>(file_.bytes()).e_phoff).starts_with(loaded)) {
    elf_ = ElfFile::Parse(file_.bytes());
  }
}

std::optional<ObjectFile::Code> ObjectFile::CodeOf(const Elf64_Sym& function) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || segment.p_flags != (PF_R | PF_X)) continue;
    const uint64_t offset = function.st_value - segment.p_vaddr;
    if (offset >= segment.p_filesz || function.st_size > segment.p_filesz - offset) continue;
    return Code{{reinterpret_cast<const char*>(bias_ + function.st_value), function.st_size},
                Slice(file_.bytes(), segment.p_offset + offset, function.st_size)};
  }
  return std::nullopt;
}

bool ObjectFile::Needs(std::string_view library) const {
  const std::optional<Elf64_Shdr> dynamic = elf_ ? elf_->FindSection(".dynamic") : std::nullopt;
  if (!dynamic) return false;
  const std::string_view names = elf_->ContentsOf(elf_->Section(dynamic->sh_link));
  for (std::string_view rest = elf_->ContentsOf(*dynamic); !rest.empty();
       rest = Slice(rest, sizeof(Elf64_Dyn))) {
    const auto tag = ReadAs<Elf64_Dyn>(rest);
    if (tag.d_tag == DT_NEEDED && StringAt(names, tag.d_un.d_val).starts_with(library)) return true;
  }
  return false;
}

void ObjectFile::ForEachImport(
    absl::FunctionRef<void(std::string_view, const ImportSlot&)> visit) const {
  for (const std::string_view section : {".rela.dyn", ".rela.plt"}) {
    const std::optional<Elf64_Shdr> slots = elf_ ? elf_->FindSection(section) : std::nullopt;
    if (!slots) continue;
    const Elf64_Shdr symbols = elf_->Section(slots->sh_link);
    const std::string_view names = elf_->ContentsOf(elf_->Section(symbols.sh_link));
    const std::string_view all = elf_->ContentsOf(*slots);
    for (size_t index = all.size() / sizeof(Elf64_Rela); index-- > 0;) {
      const auto slot = ReadAs<Elf64_Rela>(Slice(all, index * sizeof(Elf64_Rela)));
      const auto type = ELF64_R_TYPE(slot.r_info);
      // Linkers put these first, and a large library has a million of them.
      if (type == R_X86_64_RELATIVE) break;
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
      using Use = ImportSlot::Use;
      const auto symbol = ReadAs<Elf64_Sym>(
          Slice(elf_->ContentsOf(symbols), ELF64_R_SYM(slot.r_info) * sizeof(Elf64_Sym)));
      visit(StringAt(names, symbol.st_name),
            {bias_ + slot.r_offset, IsSealed(bias_ + slot.r_offset),
             ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
             type == R_X86_64_JUMP_SLOT  ? Use::kCalls
             : type == R_X86_64_GLOB_DAT ? Use::kAddress
                                         : Use::kVariable});
    }
  }
}

ImportSlot ObjectFile::SlotOf(std::string_view function) const {
  ImportSlot found;
  ForEachImport([&](std::string_view name, const ImportSlot& slot) {
    if (name == function && slot.use != ImportSlot::Use::kVariable) found = slot;
  });
  return found;
}

// Whether RELRO made the address read-only. The segment's last, partial page stays writable.
bool ObjectFile::IsSealed(Address address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    const Address begin = bias_ + segment.p_vaddr;
    return segment.p_type == PT_GNU_RELRO && address >= begin &&
           address - address % kPageBytes + kPageBytes <= begin + segment.p_memsz;
  });
}

bool ImportSlot::Redirect(void* hook) const {
  void* page = reinterpret_cast<void*>(address - address % kPageBytes);
  const auto protect = [&](int protection) {
    return !is_sealed || mprotect(page, kPageBytes, protection) == 0;
  };
  if (address == 0 || !protect(PROT_READ | PROT_WRITE)) return false;
  std::atomic_ref(*reinterpret_cast<void**>(address)).store(hook);
  protect(PROT_READ);
  return true;
}

}  // namespace cuvet
