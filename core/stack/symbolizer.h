#ifndef CUVET_CORE_STACK_SYMBOLIZER_H_
#define CUVET_CORE_STACK_SYMBOLIZER_H_

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/base/loaded_objects.h"
#include "core/base/processor.h"

namespace cuvet {

struct SourceFrame {
  std::string function;  // Empty without a symbol.
  std::string file;      // Empty without debug information.
  int line = 0;
  std::string library;  // A path. Empty for generated code.
  Address offset = 0;   // In the library, as addr2line takes it.
  bool is_python = false;
  std::string framework;  // Such as "torch". Empty for the user's code, and outside Python.
};

// A variable of static storage.
struct Variable {
  std::string name;
  Address address = 0;
  size_t size = 0;
};

// Reads the symbols and debug information of the running process, at its first use.
class Symbolizer {
 public:
  // Innermost first; an inlined call adds a frame.
  std::vector<SourceFrame> Resolve(const std::vector<Address>& return_addresses);

  std::optional<Variable> VariableAt(Address address);

 private:
  // Makes sure that state_ has read the object at `address`, and returns that object.
  const LoadedObject* Cover(Address address, const std::vector<LoadedObject>& loaded);
  std::optional<Variable> SymbolAt(Address address);

  std::mutex mutex_;
  void* state_ = nullptr;
  std::vector<LoadedObject> covered_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_SYMBOLIZER_H_
