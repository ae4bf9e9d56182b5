// Runs the fake's launches on the interpreter of core/ptx.

#include "tests/fake_cuda/driver/interpreter.h"

#include <cuda.h>

#include <cstdio>
#include <map>

#include "core/ptx/syntax/parser.h"
#include "core/ptx/testing/interpreter.h"

namespace fake_cuda {
namespace {

namespace ptx = ::cuvet::ptx;

// As on a GPU, an access to the padding after an allocation does not fault.
constexpr uint64_t kPadding = 512;

absl::Status Run(const InterpretedLaunch& given) {
  const absl::StatusOr<ptx::Module> module = ptx::ParseModule(given.ptx);
  if (!module.ok()) return module.status();
  const absl::StatusOr<ptx::Program> program = ptx::ParseKernel(*module, given.kernel);
  if (!program.ok()) return program.status();

  ptx::testing::Launch launch = {given.grid, given.block, given.shared_bytes};
  uint64_t offset = 0;
  for (const ptx::Operand& parameter : program->kernel().parameters) {
    const ptx::Variable& variable = program->variables[parameter.id];
    offset += -offset % variable.alignment;
    launch.arguments.emplace_back(reinterpret_cast<const char*>(given.arguments) + offset,
                                  variable.bytes);
    offset += variable.bytes;
  }
  // The interpreter has memory of its own. Each byte is fetched when it is first used.
  ptx::testing::Memory memory;
  std::map<uint64_t, std::byte*> fetched;
  launch.admit = [&](uint64_t start, int bytes, bool) {
    for (uint64_t address = start; address < start + bytes; ++address) {
      const Window window = given.reach(given.context, address);
      if (window.bytes == nullptr)
        return given.reach(given.context, address - address % kPadding).bytes != nullptr;
      std::byte* place = window.bytes + (address - window.begin);
      if (fetched.emplace(address, place).second)
        memory.Write(address, 1, static_cast<uint64_t>(*place));
    }
    return true;
  };
  absl::Status status = ptx::testing::Interpret(*program, launch, memory);
  for (const auto& [address, place] : fetched)
    *place = static_cast<std::byte>(memory.Read(address, 1));
  return status;
}

}  // namespace

int FakeCudaInterpret(const InterpretedLaunch* launch) {
  const absl::Status status = Run(*launch);
  if (status.ok()) return CUDA_SUCCESS;
  if (absl::IsAborted(status))
    return status.message() == "__assertfail" ? CUDA_ERROR_ASSERT : CUDA_ERROR_ILLEGAL_ADDRESS;
  std::fprintf(stderr, "The fake cannot run %s: %s\n", launch->kernel, status.ToString().c_str());
  return CUDA_ERROR_ILLEGAL_INSTRUCTION;
}

}  // namespace fake_cuda
