// The cuvet command.
#include "CLI/CLI.hpp"
#include "tools/cli/run_command.h"
#include "tools/cli/usage.h"

int main(int argc, char** argv) {
  CLI::App app("cuvet explains the CUDA mistakes of unmodified programs.", "cuvet");
  app.require_subcommand(1);
  int status = 0;
  cuvet::AddRunCommand(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : cuvet::kUsageError;
  }
  return status;
}
