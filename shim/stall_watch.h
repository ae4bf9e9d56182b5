#ifndef CUVET_SHIM_STALL_WATCH_H_
#define CUVET_SHIM_STALL_WATCH_H_

namespace cuvet {

// Once CUPTI has started in a context that was made for core dumps, the driver can neither dump a
// fault nor deliver it: its event thread spins, and every wait lasts for ever. From this call on, a
// thread looks out for that, reports the fault, and ends the process.
void WatchForStall();

}  // namespace cuvet

#endif  // CUVET_SHIM_STALL_WATCH_H_
