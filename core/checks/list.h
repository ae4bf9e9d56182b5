#ifndef CUVET_CORE_CHECKS_LIST_H_
#define CUVET_CORE_CHECKS_LIST_H_

#include <tuple>

#include "core/checks/bounds/bounds_check.h"
#include "core/checks/fault/fault_check.h"
#include "core/checks/guard/guard_check.h"
#include "core/checks/hang/hang_check.h"
#include "core/checks/leak/leak_check.h"
#include "core/checks/order/order_check.h"
#include "core/checks/repair/repair_check.h"
#include "core/checks/rules/rules_check.h"

namespace cuvet {

// Every check, in the order in which the layer calls their hooks.
using Checks =
    std::tuple<RulesCheck, FaultCheck, LeakCheck, HangCheck, OrderCheck,
               GuardCheck,    // After those that only watch, as it answers calls itself.
               RepairCheck,   // It acts on what the others have found.
               BoundsCheck>;  // Last, as it makes the launches that the others have let through.

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_LIST_H_
