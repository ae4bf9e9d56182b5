// Hooks functions that have no dynamic symbol to interpose, by writing a jump over the start of
// each.
#ifndef CUVET_SHIM_STATIC_RUNTIME_PATCH_REDIRECT_H_
#define CUVET_SHIM_STATIC_RUNTIME_PATCH_REDIRECT_H_

#include <span>
#include <string_view>

namespace cuvet {

struct Redirection {
  std::string_view function;  // The function's loaded code.
  void* hook;                 // Has the function's signature.
  const void* context;        // Passed to the hook in `redirected_call`.
};

struct RedirectedCall {
  const void* context;
  void* original;  // Call this to run the unpatched function.
};

// The call that has just reached a hook. The thread's next redirected call replaces it.
[[gnu::tls_model(
    "initial-exec")]] inline constinit thread_local const RedirectedCall* redirected_call = nullptr;

// Redirects all of the functions, which lie in one read-only segment, or returns false and leaves
// them as they were. No thread may be running any of them.
bool Redirect(std::span<const Redirection> redirections);

bool IsRedirected(std::string_view function);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_PATCH_REDIRECT_H_
