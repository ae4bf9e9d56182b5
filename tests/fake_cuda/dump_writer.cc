#include "tests/fake_cuda/dump_writer.h"

#include <vector>

namespace fake_cuda {
namespace {

namespace dump = cuvet::dump;

constexpr uint64_t kEntry = 0x7f00'0000'0000;
constexpr uint64_t kKernelBytes = 0x200;
constexpr uint64_t kErrorPc = kEntry + 0x70;

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

class ElfWriter {
 public:
  // Returns the section's index.
  uint32_t Add(uint32_t type, const std::string& contents, uint32_t link = 0) {
    sections_.push_back({.sh_type = type,
                         .sh_offset = sizeof(Elf64_Ehdr) + body_.size(),
                         .sh_size = contents.size(),
                         .sh_link = link,
                         .sh_entsize = contents.size()});
    body_ += contents;
    return sections_.size() - 1;
  }

  std::string Finish() const {
    std::string file =
        BytesOf(Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                           .e_shoff = sizeof(Elf64_Ehdr) + body_.size(),
                           .e_shentsize = sizeof(Elf64_Shdr),
                           .e_shnum = static_cast<uint16_t>(sections_.size())});
    file += body_;
    for (const Elf64_Shdr& section : sections_) file += BytesOf(section);
    return file;
  }

 private:
  std::string body_;
  std::vector<Elf64_Shdr> sections_ = {Elf64_Shdr{}};
};

std::string ModuleWith(const std::string& kernel) {
  ElfWriter module;
  const uint32_t names = module.Add(SHT_STRTAB, kernel + '\0');
  const Elf64_Sym symbol = {0, STT_FUNC, dump::kEntrySymbol, 1, kEntry, kKernelBytes};
  module.Add(SHT_SYMTAB, BytesOf(symbol), names);
  return module.Finish();
}

}  // namespace

std::string WriteDump(const DumpedFault& fault) {
  ElfWriter file;
  const uint32_t devices = file.Add(dump::kDevices, BytesOf(uint64_t{0}));
  const uint32_t contexts = file.Add(dump::kContexts, BytesOf(fault.context), devices);
  const uint32_t modules = file.Add(dump::kModules, BytesOf(uint64_t{1}), contexts);
  file.Add(dump::kModuleImage, ModuleWith(fault.kernel), modules);
  const dump::MultiprocessorRow unit = {0, fault.exception, 1, kErrorPc};
  const uint32_t units = file.Add(dump::kMultiprocessors, BytesOf(unit), devices);
  if (!fault.has_thread) return file.Finish();

  const dump::GridRow grid = {.id = fault.number,
                              .context = fault.context,
                              .entry = kEntry,
                              .grid = fault.grid,
                              .block = fault.block};
  file.Add(dump::kArguments, fault.arguments, file.Add(dump::kGrids, BytesOf(grid), devices));
  const uint32_t blocks = file.Add(dump::kBlocks, BytesOf(dump::BlockRow{fault.number}), units);
  const bool is_trap = fault.exception == dump::Exception::kNone;
  const dump::WarpRow warp = {kErrorPc, 0, 1, 1, is_trap, !is_trap};
  const dump::ThreadRow thread = {.pc = kErrorPc, .exception = fault.exception};
  file.Add(dump::kThreads, BytesOf(thread), file.Add(dump::kWarps, BytesOf(warp), blocks));
  return file.Finish();
}

}  // namespace fake_cuda
