#include "shim/static_runtime/runtime_symbols.h"

#include <unwind.h>

#include <algorithm>
#include <map>
#include <vector>

#include "shim/loader/entry_point.h"
#include "shim/static_runtime/patch/instructions.h"

namespace cuvet {
namespace {

using Candidates = std::vector<std::pair<std::string_view, Elf64_Sym>>;

// The runtime's other functions have names without meaning: __cudart123, or in later releases
// libcudart_static_ and a hash.
bool IsRuntimeInternal(std::string_view name) {
  return name.starts_with("libcudart_static_") || name.starts_with("__cudart");
}

// The runtime's code is contiguous, with internal functions at both ends, which tells its
// cudaMalloc from a program's own.
Candidates FindBySymbols(const ElfFile& elf) {
  Candidates candidates;
  Address first = UINTPTR_MAX;
  Address last = 0;
  elf.ForEachFunction([&](std::string_view name, const Elf64_Sym& symbol) {
    if (IsRuntimeInternal(name)) {
      first = std::min(first, symbol.st_value);
      last = std::max(last, symbol.st_value);
    } else if (name.starts_with("cuda") || name.starts_with("__cuda")) {
      candidates.emplace_back(name, symbol);
    }
  });
  std::erase_if(candidates, [&](const auto& candidate) {
    return candidate.second.st_value < first || candidate.second.st_value > last;
  });
  return candidates;
}

// A binding has hundreds of such names too, but not those for a per-thread default stream as well.
bool IsWholeRuntime(const Candidates& functions) {
  constexpr size_t kFewestNames = 300;
  const auto has = [&](std::string_view name) {
    return std::ranges::count(functions, name, &Candidates::value_type::first) != 0;
  };
  return functions.size() >= kFewestNames && has("cudaMemcpy") && has("cudaMemcpy_ptds");
}

// Each public function loads the address of its own name, to give it to profilers: before
// CUDA 12.8, from a constant pointer. The names lie side by side, and the unwind tables say where
// each function starts.
Candidates FindByNames(const LoadedObject& object, const ElfFile& elf) {
  constexpr size_t kMostPadding = 32;
  const Elf64_Shdr text = elf.FindSection(".text").value_or(Elf64_Shdr());
  const Elf64_Shdr data = elf.FindSection(".rodata").value_or(Elf64_Shdr());
  const Elf64_Shdr pointers = elf.FindSection(".data.rel.ro").value_or(Elf64_Shdr());
  const std::string_view strings = elf.ContentsOf(data);
  const std::string_view relocated(reinterpret_cast<const char*>(object.bias + pointers.sh_addr),
                                   pointers.sh_size);
  std::multimap<uint64_t, Address> functions_by_name;
  ForEachAddressLoad(elf.ContentsOf(text), text.sh_addr, [&](Address at, Address loaded) {
    if (const std::string_view pointer = Slice(relocated, loaded - pointers.sh_addr);
        !pointer.empty())
      loaded = ReadAs<Address>(pointer) - object.bias;
    if (!Slice(strings, loaded - data.sh_addr).starts_with("cuda")) return;
    void* start = _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(object.bias + at + 1));
    if (start != nullptr)
      functions_by_name.emplace(loaded - data.sh_addr, reinterpret_cast<Address>(start));
  });
  Candidates run;
  uint64_t end = 0;
  for (const auto& [offset, start] : functions_by_name) {
    if (offset > end + kMostPadding) {
      if (IsWholeRuntime(run)) break;
      run.clear();
    }
    const std::string_view name = StringAt(strings, offset);
    end = offset + name.size();
    const Elf64_Sym function = {.st_value = start - object.bias, .st_size = kPrologueBytes};
    // Each function counts once, so that one which lists many names does not pass for the runtime.
    const auto is_it = [&](const auto& known) {
      return known.second.st_value == function.st_value;
    };
    if (std::ranges::none_of(run, is_it)) run.emplace_back(name, function);
  }
  return IsWholeRuntime(run) ? run : Candidates();
}

}  // namespace

// cudaGetErrorName returns this.
bool MentionsRuntime(const ObjectFile& file) { return file.Mentions("cudaErrorInvalidPitchValue"); }

RuntimeSymbols FindRuntime(const LoadedObject& object, const ObjectFile& file) {
  if (!file.elf()) return {};
  Candidates candidates = FindBySymbols(*file.elf());
  if (candidates.empty() && MentionsRuntime(file)) candidates = FindByNames(object, *file.elf());
  RuntimeSymbols runtime;
  for (const auto& [name, symbol] : candidates) {
    const auto is_it = [&](const EntryPoint* entry) { return entry->name == name; };
    if (!runtime.emplace(name, symbol).second && std::ranges::any_of(EntryPoints(), is_it))
      return {};
  }
  return runtime;
}

}  // namespace cuvet
