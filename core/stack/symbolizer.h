#ifndef CUVET_CORE_STACK_SYMBOLIZER_H_
#define CUVET_CORE_STACK_SYMBOLIZER_H_

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/loaded_objects.h"
#include "core/base/processor.h"

struct backtrace_state;

namespace cuvet {

struct SourceFrame {
  std::string function;  // Empty without a symbol.
  std::string file;      // Empty without debug information.
  int line = 0;
  std::string library;  // A path. Empty for generated code.
  Address offset = 0;   // In the library, as addr2line takes it.
  bool is_python = false;
  std::string framework;  // Such as "torch". Empty for the user's code.
  std::string source;     // The text of the line. Set only for a finding's key frames.
};

// A variable of static storage.
struct Variable {
  std::string name;
  Address address = 0;
  size_t size = 0;
};

// Reads the symbols and debug information of each of the process's files once, when first needed.
class Symbolizer {
 public:
  // Innermost first; an inlined call adds a frame. The objects need not be loaded any more.
  std::vector<SourceFrame> Resolve(const std::vector<Address>& return_addresses,
                                   std::span<const LoadedObject* const> objects);

  std::optional<Variable> VariableAt(Address address);

 private:
  // libbacktrace's tables for the object's file, indexed by address minus load bias. May be null.
  backtrace_state* TablesOf(const LoadedObject& object);

  std::mutex mutex_;
  // By path, inode and modification time. libbacktrace cannot free them, so a reload reuses them.
  std::map<std::string, backtrace_state*> tables_;
};

// Reads the frame's line into frame.source, if its file is there. For code that torch.compile
// generated, it reads the names of the operations that the line stands for.
void AddSourceText(SourceFrame& frame);

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_SYMBOLIZER_H_
