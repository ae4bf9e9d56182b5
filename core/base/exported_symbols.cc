#include "core/base/exported_symbols.h"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <span>

#include "absl/strings/str_replace.h"
#include "core/base/loaded_objects.h"

namespace cuvet {
namespace {

// The remaining bit marks a version that is not the symbol's default.
constexpr ElfW(Half) kVersionNumberBits = 0x7fff;
// Asks for the version that dlsym would find.
constexpr std::string_view kDefaultVersion = "@@";

size_t CountObjects() {
  size_t count = 0;
  VisitObjects([&](const dl_phdr_info&) {
    ++count;
    return false;
  });
  return count;
}

// Zero until this library's constructors have run, which errs on the safe side.
const size_t objects_at_start = CountObjects();

bool IsInside(const dl_phdr_info& object, Address address) {
  return std::ranges::any_of(
      std::span(object.dlpi_phdr, object.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
        return segment.p_type == PT_LOAD &&
               address - object.dlpi_addr - segment.p_vaddr < segment.p_memsz;
      });
}

// Reads one loaded object's ELF dynamic symbol table in place.
class DynamicSymbols {
 public:
  explicit DynamicSymbols(const dl_phdr_info& object)
      : bias_(object.dlpi_addr), segments_(object.dlpi_phdr, object.dlpi_phnum) {
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
      for (dynamic_ = entry; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_PLTRELSZ) calls_bytes_ = entry->d_un.d_val;
        if (entry->d_tag == DT_RELASZ) others_bytes_ = entry->d_un.d_val;
        if (entry->d_tag == DT_RELACOUNT) relative_count_ = entry->d_un.d_val;
        // The loader has added the bias to most objects' entries, but not to the vDSO's.
        Address table = entry->d_un.d_ptr;
        if (!IsInside(object, table)) table += object.dlpi_addr;
        if (!IsInside(object, table)) continue;
        if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const ElfW(Sym)*>(table);
        if (entry->d_tag == DT_STRTAB) names_ = reinterpret_cast<const char*>(table);
        if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = reinterpret_cast<const uint32_t*>(table);
        if (entry->d_tag == DT_VERSYM) versions_ = reinterpret_cast<const ElfW(Half)*>(table);
        if (entry->d_tag == DT_VERDEF) version_names_ = reinterpret_cast<const char*>(table);
        if (entry->d_tag == DT_JMPREL) calls_ = reinterpret_cast<const ElfW(Rela)*>(table);
        if (entry->d_tag == DT_RELA) others_ = reinterpret_cast<const ElfW(Rela)*>(table);
        if (entry->d_tag == DT_HASH) sysv_hash_ = reinterpret_cast<const uint32_t*>(table);
      }
    }
  }

  const ElfW(Sym) * Find(std::string_view name, std::string_view version) const {
    if (symbols_ == nullptr || names_ == nullptr) return nullptr;
    if (gnu_hash_ != nullptr) return FindByGnuHash(name, version);
    // The older table is rare, and gives the number of symbols.
    for (uint32_t index = 0; sysv_hash_ != nullptr && index < sysv_hash_[1]; ++index) {
      if (Defines(index, name, version)) return &symbols_[index];
    }
    return nullptr;
  }

  // An address inside the object.
  Address address() const { return reinterpret_cast<Address>(dynamic_); }

  // The loader passes over a symbol whose value is zero.
  void Hide(std::string_view name) const {
    const ElfW(Sym)* symbol = Find(name, "");
    if (symbol == nullptr) return;
    const auto value = reinterpret_cast<Address>(&symbol->st_value);
    const ElfW(Word) flags = FlagsAt(value);
    const int protection = PROT_READ | ((flags & PF_W) != 0 && !IsSealed(value) ? PROT_WRITE : 0) |
                           ((flags & PF_X) != 0 ? PROT_EXEC : 0);
    void* page = reinterpret_cast<void*>(PageFloor(value));
    if (mprotect(page, kPageBytes, protection | PROT_WRITE) != 0) return;
    *reinterpret_cast<Address*>(value) = 0;
    mprotect(page, kPageBytes, protection);
  }

  // The text of each entry with this tag, such as DT_NEEDED.
  std::vector<std::string> Strings(int tag) const {
    std::vector<std::string> strings;
    for (const auto* entry = dynamic_; names_ != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) strings.emplace_back(names_ + entry->d_un.d_val);
    }
    return strings;
  }

  // Imports precede the symbols that the GNU hash table covers. An empty table does not say where
  // they end, so the PLT relocations are used to name them instead.
  void ForEachImport(VisitImport visit) const {
    const uint32_t* table = gnu_hash_ != nullptr ? gnu_hash_ : sysv_hash_;
    if (symbols_ == nullptr || names_ == nullptr || table == nullptr) return;
    const auto visit_import = [&](const ElfW(Sym) & symbol) {
      if (symbol.st_shndx == SHN_UNDEF)
        visit(names_ + symbol.st_name, ELF64_ST_BIND(symbol.st_info) == STB_WEAK);
    };
    std::ranges::for_each(std::span(symbols_, table[1]), visit_import);
    if (table[1] > 1) return;
    for (const ElfW(Rela) & call : Calls()) {
      visit_import(symbols_[ELF64_R_SYM(call.r_info)]);
    }
  }

  void ForEachSlot(VisitSlot visit) const {
    using Use = ImportSlot::Use;
    if (symbols_ == nullptr || names_ == nullptr) return;
    // A large library has a million relative relocations, which name no symbol.
    const std::span others(others_, others_ != nullptr ? others_bytes_ / sizeof(*others_) : 0);
    for (const auto& table : {others.subspan(std::min(relative_count_, others.size())), Calls()}) {
      for (const ElfW(Rela) & relocation : table) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64)
          continue;
        const ElfW(Sym)& symbol = symbols_[ELF64_R_SYM(relocation.r_info)];
        const Address address = bias_ + relocation.r_offset;
        if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT ||
            !IsData(address))
          continue;
        visit(names_ + symbol.st_name,
              {address, IsSealed(address), ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
               type == R_X86_64_JUMP_SLOT  ? Use::kCalls
               : type == R_X86_64_GLOB_DAT ? Use::kAddress
                                           : Use::kVariable});
      }
    }
  }

 private:
  std::span<const ElfW(Rela)> Calls() const {
    return {calls_, calls_ != nullptr ? calls_bytes_ / sizeof(*calls_) : 0};
  }

  // The permissions of the segment that holds the address.
  ElfW(Word) FlagsAt(Address address) const {
    const auto holder = std::ranges::find_if(segments_, [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && address - bias_ - segment.p_vaddr < segment.p_memsz;
    });
    return holder != segments_.end() ? holder->p_flags : 0;
  }

  // False for a relocation in code, which cannot be written.
  bool IsData(Address address) const { return (FlagsAt(address) & PF_W) != 0; }

  // Whether RELRO made the address read-only. The segment's last, partial page stays writable.
  bool IsSealed(Address address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      const Address begin = bias_ + segment.p_vaddr;
      return segment.p_type == PT_GNU_RELRO && address >= begin &&
             PageFloor(address) + kPageBytes <= begin + segment.p_memsz;
    });
  }

  // Empty if the symbol has no version.
  std::string_view VersionOf(uint32_t index) const {
    const int number =
        versions_ != nullptr ? versions_[index] & kVersionNumberBits : VER_NDX_GLOBAL;
    for (const char* at = version_names_; at != nullptr && number > VER_NDX_GLOBAL;) {
      const auto* version = reinterpret_cast<const ElfW(Verdef)*>(at);
      if (version->vd_ndx == number) {
        return names_ + reinterpret_cast<const ElfW(Verdaux)*>(at + version->vd_aux)->vda_name;
      }
      at = version->vd_next != 0 ? at + version->vd_next : nullptr;
    }
    return "";
  }

  bool Defines(uint32_t index, std::string_view name, std::string_view version) const {
    if (symbols_[index].st_shndx == SHN_UNDEF || name != names_ + symbols_[index].st_name)
      return false;
    if (version == kDefaultVersion)
      return versions_ == nullptr || versions_[index] <= kVersionNumberBits;
    return version.empty() || VersionOf(index).empty() || VersionOf(index) == version;
  }

  const ElfW(Sym) * FindByGnuHash(std::string_view name, std::string_view version) const {
    const uint32_t bucket_count = gnu_hash_[0];
    const uint32_t first_hashed = gnu_hash_[1];
    const uint32_t filter_words = gnu_hash_[2];
    if (bucket_count == 0) return nullptr;
    const uint32_t* buckets = gnu_hash_ + 4 + filter_words * (sizeof(Address) / sizeof(uint32_t));
    const uint32_t* hashes = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const unsigned char c : name) hash = hash * 33 + c;
    for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; ++index) {
      if (Defines(index, name, version)) return &symbols_[index];
      if (hashes[index - first_hashed] % 2 != 0) break;  // The bucket's last.
    }
    return nullptr;
  }

  Address bias_;
  std::span<const ElfW(Phdr)> segments_;
  const ElfW(Dyn) * dynamic_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
  const char* version_names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  const ElfW(Rela) * calls_ = nullptr;
  size_t calls_bytes_ = 0;
  const ElfW(Rela) * others_ = nullptr;  // The relocations that are not for the PLT.
  size_t others_bytes_ = 0;
  size_t relative_count_ = 0;  // They come first.
};

// An empty table if no object is at that address.
DynamicSymbols SymbolsOf(Address object) {
  DynamicSymbols symbols(dl_phdr_info{});
  VisitObjects([&](const dl_phdr_info& candidate) {
    if (!IsInside(candidate, object)) return false;
    symbols = DynamicSymbols(candidate);
    return true;
  });
  return symbols;
}

// Expands $ORIGIN in the name of a library that `user` needs.
std::string WithOrigin(const std::string& name, const dl_phdr_info& user) {
  if (name.find('$') == std::string::npos) return name;
  const std::string origin = std::filesystem::path(user.dlpi_name).parent_path();
  return absl::StrReplaceAll(name, {{"$ORIGIN", origin}, {"${ORIGIN}", origin}});
}

// Whether the loader would take this object for a library that another needs under that name.
bool AnswersTo(const std::string& name, const dl_phdr_info& object) {
  if (std::ranges::count(DynamicSymbols(object).Strings(DT_SONAME), name) != 0) return true;
  if (name.find('/') == std::string::npos) return name == BaseName(object.dlpi_name);
  std::error_code error;
  return name == object.dlpi_name || std::filesystem::equivalent(name, object.dlpi_name, error);
}

}  // namespace

std::optional<ExportedSymbol> FindExportedSymbol(std::string_view name, std::string_view library) {
  std::optional<ExportedSymbol> found;
  size_t order = 0;
  VisitObjects([&](const dl_phdr_info& object) {
    // The vDSO has functions with the names of libc's, but with other parameters.
    const std::string_view file = BaseName(object.dlpi_name);
    const bool is_wanted = file.starts_with(library) && !file.starts_with("linux-vdso");
    if (const auto* symbol =
            is_wanted ? DynamicSymbols(object).Find(name, kDefaultVersion) : nullptr) {
      found = {object.dlpi_addr + symbol->st_value, symbol->st_size, order >= objects_at_start};
    }
    ++order;
    return found.has_value();
  });
  return found;
}

void ForEachDefinition(std::string_view name, std::string_view version,
                       absl::FunctionRef<void(Address)> visit) {
  VisitObjects([&](const dl_phdr_info& object) {
    if (const auto* symbol = DynamicSymbols(object).Find(name, version))
      visit(object.dlpi_addr + symbol->st_value);
    return false;
  });
}

ExportedSymbol FindDefinitionIn(const LoadedObject& object, std::string_view name) {
  const auto* symbol = SymbolsOf(object.begin).Find(name, "");
  if (symbol == nullptr) return {};
  return {object.bias + symbol->st_value, symbol->st_size, object.order >= objects_at_start};
}

std::vector<Address> FindAllDefinitions(std::string_view name, std::string_view version) {
  std::vector<Address> found;
  ForEachDefinition(name, version, [&](Address address) { found.push_back(address); });
  return found;
}

Address FindInDependencies(Address start, std::string_view name, const char* version) {
  Address found = 0;
  std::vector<std::string> needed;  // Breadth first, as the loader searches.
  const auto search = [&](const auto& is_wanted) {
    VisitObjects([&](const dl_phdr_info& object) {
      if (!is_wanted(object)) return false;
      const DynamicSymbols symbols(object);
      if (const auto* symbol = symbols.Find(name, version != nullptr ? version : kDefaultVersion))
        found = object.dlpi_addr + symbol->st_value;
      for (const std::string& name_needed : symbols.Strings(DT_NEEDED)) {
        std::string library = WithOrigin(name_needed, object);
        if (std::ranges::count(needed, library) == 0) needed.push_back(std::move(library));
      }
      return true;
    });
  };
  search([&](const dl_phdr_info& object) { return IsInside(object, start); });
  for (size_t next = 0; found == 0 && next < needed.size(); ++next) {
    search([&](const dl_phdr_info& object) { return AnswersTo(needed[next], object); });
  }
  return found;
}

Address OpenedLibraryOf(Address object) {
  dl_phdr_info library = {};
  VisitObjects([&](const dl_phdr_info& candidate) {
    library = candidate;
    return IsInside(candidate, object);
  });
  // A library is loaded after the first one that needs it.
  Address user = 0;
  VisitObjects([&](const dl_phdr_info& earlier) {
    if (earlier.dlpi_phdr == library.dlpi_phdr) return true;
    const DynamicSymbols symbols(earlier);
    if (std::ranges::any_of(symbols.Strings(DT_NEEDED), [&](const std::string& name) {
          return AnswersTo(WithOrigin(name, earlier), library);
        })) {
      user = symbols.address();
    }
    return user != 0;
  });
  return user != 0 ? OpenedLibraryOf(user) : object;
}

void HideProgramsExport(std::string_view name) {
  VisitObjects([&](const dl_phdr_info& program) {
    DynamicSymbols(program).Hide(name);
    return true;
  });
}

std::vector<std::string> LibrariesNeededBy(Address object) {
  return SymbolsOf(object).Strings(DT_NEEDED);
}

void ForEachImport(Address object, VisitImport visit) { SymbolsOf(object).ForEachImport(visit); }

void ForEachImportSlot(Address object, VisitSlot visit) { SymbolsOf(object).ForEachSlot(visit); }

ImportSlot FindImportSlot(Address object, std::string_view function) {
  ImportSlot found;
  ForEachImportSlot(object, [&](std::string_view name, const ImportSlot& slot) {
    if (name == function && slot.use != ImportSlot::Use::kVariable) found = slot;
  });
  return found;
}

bool ImportSlot::Redirect(void* hook) const {
  void* page = reinterpret_cast<void*>(PageFloor(address));
  const auto protect = [&](int protection) {
    return !is_sealed || mprotect(page, kPageBytes, protection) == 0;
  };
  if (address == 0 || !protect(PROT_READ | PROT_WRITE)) return false;
  std::atomic_ref(*reinterpret_cast<void**>(address)).store(hook);
  protect(PROT_READ);
  return true;
}

uint64_t LoaderChanges() {
  uint64_t changes = 0;
  VisitObjects([&](const dl_phdr_info& object) {
    changes = object.dlpi_adds + object.dlpi_subs;
    return true;
  });
  return changes;
}

}  // namespace cuvet
