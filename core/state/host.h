#ifndef CUVET_CORE_STATE_HOST_H_
#define CUVET_CORE_STATE_HOST_H_

#include <optional>

#include "core/base/processor.h"
#include "core/stack/call_site.h"
#include "core/stack/symbolizer.h"
#include "core/stack/trace.h"
#include "core/state/launch/device_code.h"
#include "core/state/memory/heap_block.h"

namespace cuvet {

// Queries about the host side of the process: its memory, heap blocks and debug information.
class Host {
 public:
  virtual ~Host() = default;

  virtual bool IsReadable(Address address) = 0;
  virtual bool IsOnThisStack(Address address) = 0;

  // These read debug information, which is slow.
  virtual std::optional<Variable> VariableAt(Address address) = 0;
  virtual CallSite SiteOf(const Trace& trace, std::string_view kernel) = 0;

  // These may read files.
  virtual std::vector<CodeImage> CodeAt(Address image) { return ImagesAt(image); }
  virtual std::vector<CodeImage> CodeIn(const std::string& path) { return ImagesInFile(path); }

  // The malloc block in which a range starts. Finds nothing until WatchHeap has been called.
  HeapBlock HeapBlockAt(Address begin, Address end) const {
    return find_heap_block_ != nullptr ? find_heap_block_(begin, end) : HeapBlock();
  }
  void WatchHeap(FindHeapBlock* find) { find_heap_block_ = find; }

  // Whether `cuvet run --uncached` has switched the frameworks' caching allocators off.
  bool is_uncached = false;
  // Makes the host's accesses to protected pages reach OnHostAccess. Call it before protecting any.
  void (*catch_accesses)() = nullptr;
  // In a forked process, the call with which an ancestor had started CUDA. Otherwise null.
  const Trace* started_before_fork = nullptr;

 private:
  FindHeapBlock* find_heap_block_ = nullptr;
};

// The real Host, which answers for the process that cuvet is loaded into.
class ThisProcess : public Host {
 public:
  bool IsReadable(Address address) override;
  bool IsOnThisStack(Address address) override;
  std::optional<Variable> VariableAt(Address address) override;
  CallSite SiteOf(const Trace& trace, std::string_view kernel) override;

 private:
  Symbolizer symbolizer_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_HOST_H_
