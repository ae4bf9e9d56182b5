#include "tools/cli/doctor_command.h"

#include <string>

#include "tools/cli/doctor.h"
#include "tools/doctor/trials.h"

namespace cuvet {
namespace {

constexpr char kDoctorNotes[] =
    R"(The mistakes are made on device 0, which CUDA_VISIBLE_DEVICES chooses.

Exit status:
  0 if cuvet caught the first planted mistake, and otherwise 1.)";

}  // namespace

void AddDoctorCommand(CLI::App& app, int& status) {
  CLI::App* doctor =
      app.add_subcommand("doctor", "Show the driver and devices, and try each feature here");
  doctor->usage("Usage: cuvet doctor [--fault]");
  doctor->footer(kDoctorNotes);
  const CLI::Option* fault = doctor->add_flag(
      "--fault", "Also make a kernel fault, which the driver may record in the system's log");
  const CLI::Option* trial = doctor->add_option("--trial")->group("");
  doctor->callback([fault, trial, &status] {
    const bool works =
        trial->empty() ? Diagnose(fault->as<bool>()) : RunTrial(trial->as<std::string>());
    status = works ? 0 : 1;
  });
}

}  // namespace cuvet
