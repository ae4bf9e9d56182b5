// Stands in for JAX's library, and prints the flags that it finds and those that a child gets.
#include <cstdio>
#include <cstdlib>

int main() {
  std::printf("xla_gpu_generate_line_info is known; %s\n", std::getenv("XLA_FLAGS"));
  std::fflush(stdout);
  return std::system("echo $XLA_FLAGS");  // NOLINT(bugprone-command-processor)
}
