#ifndef CUVET_CORE_STACK_FORK_GATE_H_
#define CUVET_CORE_STACK_FORK_GATE_H_

namespace cuvet {

// While one is in scope, fork waits. glibc does not release dl_iterate_phdr's lock in a child, so a
// child that was forked during one of cuvet's walks of the loaded objects would hang at its first.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  ~NoFork();
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_FORK_GATE_H_
