// Registers a handler for quick_exit before cuvet's, which therefore runs after it, and crashes.
#include <cstdlib>

namespace {

[[gnu::constructor]] void OnLoad() {
  at_quick_exit([] { __builtin_trap(); });
}

}  // namespace
