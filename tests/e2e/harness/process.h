// Runs a program to its end and keeps what it wrote.
#ifndef CUVET_TESTS_E2E_HARNESS_PROCESS_H_
#define CUVET_TESTS_E2E_HARNESS_PROCESS_H_

#include <map>
#include <string>
#include <vector>

namespace cuvet::e2e {

struct Command {
  std::vector<std::string> argv;
  // Added to the test's own environment.
  std::map<std::string, std::string> environment;
};

struct Exit {
  int pid = 0;
  int status = -1;  // Stays so if a signal ended the process.
  int signal = 0;
  std::string out;
  std::string err;
};

// A process that hangs is killed, so that one deadlock fails one test.
Exit Execute(const Command& command);

}  // namespace cuvet::e2e

#endif  // CUVET_TESTS_E2E_HARNESS_PROCESS_H_
