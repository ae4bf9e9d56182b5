#ifndef CUVET_CORE_FAULT_POSTMORTEM_H_
#define CUVET_CORE_FAULT_POSTMORTEM_H_

#include <atomic>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/fault/core_dump.h"
#include "core/fault/driver_remarks.h"
#include "core/state/driver.h"

namespace cuvet {

// What the real driver can tell of a fault, past every hook.
class Postmortem {
 public:
  virtual ~Postmortem() = default;

  // Whether the driver has been asked to dump on a fault. A wait may then succeed in spite of one.
  bool is_armed() const { return is_armed_.load(std::memory_order_relaxed); }

  // Whether the driver has begun a dump that has not been discarded.
  virtual bool IsDumping() = 0;
  // Empty until the dump is whole.
  virtual std::optional<CoreDump> ReadDump() = 0;
  virtual void DiscardDump() = 0;
  // Of any context. There are none unless the dumps are cuvet's.
  virtual DriverRemarks ReadRemarks() = 0;
  virtual void DiscardRemarks() = 0;

  // Whether the driver's threads that write dumps are at work, on a dump or on anything else.
  virtual bool IsWriterBusy() = 0;

  // Keeps what a failed dump has left behind from hanging the end of a context.
  virtual void PrepareForEndOfContext() = 0;
  // Has any thread that exits settle first, ahead of the destructors of a writer that is loaded
  // now.
  virtual void WatchEveryExit() = 0;

  // From now on, only a dump's first bytes show that it has begun.
  virtual void DisregardStart() = 0;

  // Sends a mark through an idle stream of the current context, whose id this is. A fault holds it
  // up. Returns whether it got through before `gives_up` said so.
  virtual bool PassMark(ContextId current, absl::FunctionRef<bool()> gives_up) = 0;
  // Waits for the current context.
  virtual void Synchronize() = 0;
  // Without waiting for its work. Null is the current one.
  virtual Status ErrorOf(CUcontext context) = 0;

  // "GPU-5c4e... at PCI address 0000:1b:00.0"
  virtual std::string Identify(int device) = 0;

 protected:
  std::atomic<bool> is_armed_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_POSTMORTEM_H_
