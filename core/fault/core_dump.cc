#include "core/fault/core_dump.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "core/base/text.h"
#include "core/elf/elf_file.h"
#include "core/fault/line_table.h"

namespace cuvet {
namespace {

using dump::Exception;

// A row of a table, by which its own tables are found.
struct RowId {
  size_t section = 0;
  size_t index = 0;
};

template <typename Fields>
struct DumpRow : Fields {
  RowId id_in_dump;
};

// Where a fault was, in the dump's terms.
struct FaultSite {
  RowId device;
  Exception exception = Exception::kNone;
  bool is_trap = false;
  std::vector<uint64_t> pcs;  // Innermost first.
  uint64_t grid = 0;
  std::optional<CoreDump::Thread> thread;
};

struct DeviceFunction {
  ElfFile module;
  std::string_view symbol;  // Of the innermost function.
  std::string_view kernel;  // Empty for a function that is compiled by itself.
  uint64_t kernel_entry = 0;
};

Dim ToDim(dump::Triple triple) { return {triple.x, triple.y, triple.z}; }

class DumpReader {
 public:
  explicit DumpReader(const ElfFile& file) : file_(file) {
    for (size_t index = 0; index < file.section_count(); ++index) {
      const Elf64_Shdr section = file.Section(index);
      if (section.sh_type == dump::kModuleImage) {
        if (const auto module = ElfFile::Parse(file.ContentsOf(section))) {
          modules_.push_back(*module);
        }
      } else if (section.sh_type >= dump::kCallers) {
        children_[{section.sh_type, section.sh_link, section.sh_info}] = index;
      }
    }
  }

  CoreDump Read() const {
    const std::optional<FaultSite> site = FindFault();
    CoreDump dump;
    for (const auto& device : Rows<dump::ContextRow>(dump::kDevices, {})) {
      if (site && site->device.index != device.id_in_dump.index) continue;
      for (const auto& context : Rows<dump::ContextRow>(dump::kContexts, device.id_in_dump)) {
        dump.contexts.push_back(reinterpret_cast<CUcontext>(context.handle));
      }
    }
    if (!site) return dump;
    dump.exception = site->exception;
    dump.is_trap = site->is_trap;
    dump.thread = site->thread;
    for (const uint64_t pc : site->pcs) AddFrames(pc, dump.stack);
    AddGrid(*site, dump);
    return dump;
  }

 private:
  // Of no type and no size if there is none.
  size_t ChildOf(dump::Section type, RowId parent) const {
    const auto child = children_.find({type, parent.section, parent.index});
    return child != children_.end() ? child->second : file_.section_count();
  }

  template <typename Fields>
  std::vector<DumpRow<Fields>> Rows(dump::Section type, RowId parent) const {
    const size_t section = ChildOf(type, parent);
    const Elf64_Shdr header = file_.Section(section);
    const std::string_view table = file_.ContentsOf(header);
    std::vector<DumpRow<Fields>> rows;
    for (size_t i = 0; header.sh_entsize != 0 && i < table.size() / header.sh_entsize; ++i) {
      rows.push_back(
          {ReadAs<Fields>(table.substr(i * header.sh_entsize, header.sh_entsize)), {section, i}});
    }
    return rows;
  }

  // A thread that is still there tells more than its multiprocessor. Of several, the earliest
  // grid's.
  std::optional<FaultSite> FindFault() const {
    std::optional<FaultSite> found;
    for (const auto& device : Rows<dump::ContextRow>(dump::kDevices, {})) {
      const RowId at = device.id_in_dump;
      for (const auto& unit : Rows<dump::MultiprocessorRow>(dump::kMultiprocessors, at)) {
        if (!found && unit.exception != Exception::kNone) {
          found = {.device = at, .exception = unit.exception};
          if (unit.has_error_pc != 0) found->pcs = {unit.error_pc};
        }
        for (const auto& block : Rows<dump::BlockRow>(dump::kBlocks, unit.id_in_dump)) {
          if (found && found->thread && found->grid <= block.grid) continue;
          if (std::optional<FaultSite> site = FindFaultIn(block)) {
            found = std::move(site);
            found->device = at;
          }
        }
      }
    }
    return found;
  }

  std::optional<FaultSite> FindFaultIn(const DumpRow<dump::BlockRow>& block) const {
    for (const auto& warp : Rows<dump::WarpRow>(dump::kWarps, block.id_in_dump)) {
      for (const auto& thread : Rows<dump::ThreadRow>(dump::kThreads, warp.id_in_dump)) {
        const bool is_active = (warp.active_lanes >> thread.lane % 32 & 1) != 0;
        const bool has_exception = thread.exception != Exception::kNone;
        if (!has_exception && !(warp.has_trapped != 0 && is_active)) continue;
        // Like a return address, a stopped thread's place is past the instruction.
        FaultSite site{.exception = thread.exception,
                       .is_trap = !has_exception,
                       .pcs = {warp.has_error_pc != 0 ? warp.error_pc : thread.pc - 1},
                       .grid = block.grid,
                       .thread = {{ToDim(block.index), ToDim(thread.index)}}};
        for (const auto& caller : Rows<dump::CallerRow>(dump::kCallers, thread.id_in_dump)) {
          site.pcs.push_back(caller.return_address - 1);
        }
        return site;
      }
    }
    return std::nullopt;
  }

  // Functions that have not been loaded lie at zero, where no code runs.
  std::optional<DeviceFunction> FunctionAt(uint64_t pc) const {
    for (const ElfFile& module : modules_) {
      DeviceFunction found{module};
      uint64_t smallest = UINT64_MAX;
      module.ForEachFunction([&](std::string_view name, const Elf64_Sym& symbol) {
        if (pc - symbol.st_value >= symbol.st_size) return;
        if ((symbol.st_other & dump::kEntrySymbol) != 0) {
          found.kernel = name;
          found.kernel_entry = symbol.st_value;
        }
        if (symbol.st_size >= smallest) return;
        smallest = symbol.st_size;
        // A kernel's private copy of a function is called $kernel$function.
        found.symbol = name.starts_with('$') ? name.substr(name.rfind('$') + 1) : name;
      });
      if (smallest != UINT64_MAX) return found;
    }
    return std::nullopt;
  }

  void AddFrames(uint64_t pc, std::vector<SourceFrame>& stack) const {
    const std::optional<DeviceFunction> function = FunctionAt(pc);
    if (!function) return;
    std::vector<SourceFrame> frames = LinesAt(function->module, pc);
    if (frames.empty()) frames.emplace_back();
    frames.back().function = FunctionName(Demangle(std::string(function->symbol).c_str()));
    for (SourceFrame& frame : frames) {
      frame.offset = pc - function->kernel_entry;
      stack.push_back(std::move(frame));
    }
  }

  void AddGrid(const FaultSite& site, CoreDump& dump) const {
    auto grids = Rows<dump::GridRow>(dump::kGrids, site.device);
    std::optional<DeviceFunction> kernel;
    if (site.thread) {
      std::erase_if(grids, [&](const auto& grid) { return grid.id != site.grid; });
      if (!grids.empty()) kernel = FunctionAt(grids[0].entry);
    }
    if (!kernel && !site.pcs.empty()) kernel = FunctionAt(site.pcs.back());
    if (kernel) dump.kernel = kernel->kernel;
    if (!site.thread) {
      std::erase_if(grids,
                    [&](const auto& g) { return !kernel || g.entry != kernel->kernel_entry; });
    }
    if (grids.size() != 1) return;
    const auto& grid = grids.front();
    dump.is_in_drivers_kernel = grid.kernel_type == dump::kDriversOwnKernel;
    const Elf64_Shdr arguments = file_.Section(ChildOf(dump::kArguments, grid.id_in_dump));
    dump.grid = {grid.id, ToDim(grid.grid), ToDim(grid.block),
                 std::string(file_.ContentsOf(arguments))};
    if (site.thread) dump.contexts = {reinterpret_cast<CUcontext>(grid.context)};
  }

  const ElfFile& file_;
  std::vector<ElfFile> modules_;
  // Each section's index, by its type and its parent's row.
  absl::flat_hash_map<std::tuple<uint32_t, size_t, size_t>, size_t> children_;
};

}  // namespace

std::optional<CoreDump> CoreDump::Parse(std::string_view bytes) {
  const std::optional<ElfFile> file = ElfFile::Parse(bytes);
  if (!file) return std::nullopt;
  return DumpReader(*file).Read();
}

}  // namespace cuvet
