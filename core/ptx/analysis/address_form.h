#ifndef CUVET_CORE_PTX_ANALYSIS_ADDRESS_FORM_H_
#define CUVET_CORE_PTX_ANALYSIS_ADDRESS_FORM_H_

// Takes an address apart, so that neighbouring accesses can share one check, and a 32-bit index
// can be checked in place of a 64-bit address.

#include <cstdint>
#include <optional>

#include "core/ptx/analysis/definitions.h"
#include "core/ptx/syntax/program.h"

namespace cuvet::ptx {

// A place in a kernel's parameter, or in a variable.
struct Place {
  int variable = kNone;
  int64_t offset = 0;

  bool operator==(const Place&) const = default;
};

// An address as pointer + index * scale + constant. The index is a register that still has its
// value where the address is used.
struct AddressForm {
  enum class Extension { kNone, kSigned, kUnsigned };

  bool has_pointer = false;
  int index = kNone;
  Extension extension = Extension::kNone;  // How a 32-bit index becomes 64 bits.
  int64_t scale = 1;
  int64_t constant = 0;
};

// A register that an index exceeds by no less than 0 and no more than `spread`.
struct Anchor {
  int id = kNone;
  int64_t spread = 0;
};

class AddressReader {
 public:
  AddressReader(const Program& program, const Definitions& definitions)
      : program_(program), definitions_(definitions) {}

  const Definitions& definitions() const { return definitions_; }

  // The place that an operand of the instruction `use` addresses, if that is always the same.
  std::optional<Place> FixedPlace(const Operand& address, int use) const;
  // Where in the kernel's parameters the instruction loads from, if it does.
  std::optional<Place> KernelParameterLoadedBy(int index) const;

  // Splits off the constant only. `has_pointer` means that the rest is a variable's address.
  AddressForm SplitConstant(const Operand& address, int use) const;
  // Also looks for a scaled index, and for `pointer`: a variable, or a parameter that holds one.
  AddressForm SplitIndex(const Operand& address, int use, const Place& pointer) const;

  // Unrolled code makes its indexes from one, as i + 128 or i | 128.
  Anchor AnchorOf(const AddressForm& form, int use) const;

 private:
  struct Search {
    int use = 0;
    std::optional<Place> pointer;  // Without it, only constants are split off.
    int variable = kNone;          // The last one that was met.
    bool crosses_spaces = false;   // Whether to look through any cvta.
  };

  AddressForm Split(const Operand& address, Search& search) const;
  AddressForm Expand(const Operand& operand, int reader, Search& search, int depth) const;
  std::optional<AddressForm> ExpandDefinition(int index, Search& search, int depth) const;

  const Program& program_;
  const Definitions& definitions_;
};

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_ANALYSIS_ADDRESS_FORM_H_
