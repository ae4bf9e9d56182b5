#include "core/ptx/testing/interpreter.h"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/ptx/testing/arithmetic.h"

namespace cuvet::ptx::testing {
namespace {

// Where each space lies among generic addresses.
constexpr uint64_t kWindowBytes = 1 << 24;
constexpr uint64_t kSharedWindow = uint64_t{0x7ff0} << 32;
constexpr uint64_t kLocalWindow = kSharedWindow + kWindowBytes;  // Parameters lie here too.
constexpr uint64_t kLiteralWindow = kLocalWindow + kWindowBytes;
constexpr uint64_t kFirstOffset = 1024;
constexpr size_t kLanes = 32;

uint64_t WindowOf(Space space) {
  if (space == Space::kShared) return kSharedWindow;
  return space == Space::kLocal || space == Space::kParam ? kLocalWindow : 0;
}

uint64_t Allot(const Variable& variable, uint64_t& top) {
  top += -top % variable.alignment;
  return std::exchange(top, top + variable.bytes);
}

std::span<const Operand> PartsOf(const Operand& operand) {
  return operand.kind == Operand::kVector ? operand.parts : std::span(&operand, 1);
}

struct Frame {
  const Function* function = nullptr;
  size_t next = 0;
  std::vector<uint64_t> registers;
  std::map<int, uint64_t> variables;
};

struct Thread {
  std::array<uint32_t, 3> index = {};
  size_t lane = 0;
  std::vector<Frame> frames;  // Empty once it has exited.
  Memory local;
  uint64_t local_top = kFirstOffset;

  Frame& frame() { return frames.back(); }
  const Instruction& next() { return frame().function->body.at(frame().next); }
};

class Block {
 public:
  Block(const Program& program, const Launch& launch, const std::array<uint32_t, 3>& index,
        Memory& global)
      : program_(program), launch_(launch), index_(index), global_(global) {
    LayOutVariables();
    const auto [width, height, depth] = launch.block;
    threads_.resize(size_t{width} * height * depth);
    for (uint32_t number = 0; number < threads_.size(); ++number) {
      thread_ = &threads_[number];
      thread_->index = {number % width, number / width % height, number / width / height};
      thread_->lane = number % kLanes;
      Enter(Program::kKernel);
      for (size_t i = 0; i < program.kernel().parameters.size(); ++i) {
        uint64_t address = kLocalWindow + Value(program.kernel().parameters[i]);
        for (const char byte : launch.arguments.at(i)) thread_->local.Write(address++, 1, byte);
      }
    }
  }

  absl::Status Run() {
    while (status_.ok()) {
      for (Thread& thread : threads_) RunAlone(thread);
      bool has_moved = false;
      for (size_t first = 0; first < threads_.size(); first += kLanes)
        has_moved |=
            StepWarp(std::span(threads_).subspan(first, std::min(kLanes, threads_.size() - first)));
      if (!has_moved && !PassBarrier()) break;
    }
    if (status_.ok()) DeliverToHost();
    return status_;
  }

 private:
  void LayOutVariables() {
    uint64_t shared_top = kFirstOffset;
    uint64_t literal_top = kLiteralWindow;
    // Dynamic shared memory comes after the static arrays.
    for (const bool is_extern : {false, true}) {
      for (int id = 0; id < std::ssize(program_.variables); ++id) {
        const Variable& variable = program_.variables[id];
        if (variable.is_extern != is_extern || WindowOf(variable.space) == kLocalWindow) continue;
        const auto given = launch_.variables.find(variable.name);
        variables_[id] =
            given != launch_.variables.end()
                ? given->second
                : Allot(variable, variable.space == Space::kShared ? shared_top : literal_top);
      }
    }
    shared_end_ = kSharedWindow + shared_top + launch_.dynamic_shared_bytes;
  }

  void Enter(int function) {
    Frame& frame = thread_->frames.emplace_back(Frame{.function = &program_.functions[function]});
    frame.registers.resize(program_.registers.size());
    for (int id = 0; id < std::ssize(program_.variables); ++id) {
      const Variable& variable = program_.variables[id];
      if (variable.function == function && WindowOf(variable.space) == kLocalWindow)
        frame.variables[id] = Allot(variable, thread_->local_top);
    }
  }

  static bool IsForWarp(const Instruction& instruction) {
    return IsOneOf(instruction.opcode, {"vote", "ldmatrix"});
  }

  // Stops before an instruction that needs other threads.
  void RunAlone(Thread& thread) {
    thread_ = &thread;
    while (status_.ok() && !thread.frames.empty()) {
      const Instruction& instruction = thread.next();
      const bool runs = !instruction.guard || Value(*instruction.guard) != 0;
      if (runs && (instruction.opcode == "bar" || IsForWarp(instruction))) return;
      ++thread.frame().next;
      if (runs && !instruction.opcode.empty()) Execute(instruction);
    }
  }

  // Returns false if all threads have exited.
  bool PassBarrier() {
    bool is_any_left = false;
    for (Thread& thread : threads_) {
      if (thread.frames.empty()) continue;
      is_any_left = true;
      ++thread.frame().next;
    }
    return is_any_left;
  }

  bool StepWarp(std::span<Thread> warp) {
    const auto waits = [](Thread& thread) {
      return !thread.frames.empty() && IsForWarp(thread.next());
    };
    if (!status_.ok() || std::ranges::none_of(warp, waits)) return false;
    if (!std::ranges::all_of(warp, [&](Thread& thread) {
          return waits(thread) && &thread.next() == &warp[0].next();
        })) {
      Stop(absl::InternalError("a warp has diverged at an instruction for all of its lanes"));
      return false;
    }
    const Instruction& instruction = warp[0].next();
    std::vector<uint64_t> sources;
    for (Thread& thread : warp) {
      thread_ = &thread;
      const Operand& source = instruction.operands[1];
      sources.push_back(instruction.opcode == "vote" ? Value(source)
                                                     : AddressOf(source, Space::kShared));
    }
    for (Thread& thread : warp) {
      thread_ = &thread;
      size_t row = thread.lane / 4;
      for (const Operand& result : PartsOf(instruction.operands[0])) {
        Set(result, instruction.opcode == "vote" ? std::ranges::count(sources, 1) != 0
                                                 : Load(sources[row] + thread.lane % 4 * 4, 4));
        row += 8;
      }
      ++thread.frame().next;
    }
    return true;
  }

  void Execute(const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const std::vector<Operand>& operands = instruction.operands;
    if (opcode == "bra") {
      const std::vector<Instruction>& body = thread_->frame().function->body;
      thread_->frame().next =
          std::ranges::find(body, operands[0].id, &Instruction::label) - body.begin();
    } else if (opcode == "call") {
      CallFunction(CallOf(instruction));
    } else if (opcode == "ret") {
      thread_->frames.pop_back();
    } else if (opcode == "membar") {
      DeliverToHost();
    } else if (opcode == "ld" || opcode == "st") {
      LoadOrStore(instruction);
    } else if (opcode == "atom" || opcode == "red") {
      UpdateAtomically(instruction);
    } else if (opcode == "cp") {
      if (operands.size() > 2) CopyToShared(operands);
    } else if (opcode == "cvta") {
      const uint64_t window = WindowOf(instruction.FirstSpace());
      Set(operands[0], Value(operands[1]) + (instruction.Has(".to") ? -window : window));
    } else if (!IsOneOf(opcode, {".pragma", "createpolicy"})) {
      Compute(instruction);
    }
  }

  void Compute(const Instruction& instruction) {
    std::vector<uint64_t> sources;
    for (size_t i = 1; i < instruction.operands.size(); ++i)
      sources.push_back(Value(instruction.operands[i]));
    const std::optional<uint64_t> result = Evaluate(instruction, sources);
    if (!result) return Stop(absl::UnimplementedError(absl::StrCat("line ", instruction.ptx_line)));
    Set(instruction.operands[0], *result);
  }

  // A callee's parameter variables are the caller's own.
  void CallFunction(const Call& call) {
    const Function& callee = program_.functions[call.callee];
    if (!callee.has_body) return Stop(absl::AbortedError(callee.name));
    std::vector<std::pair<const Operand*, uint64_t>> bindings;
    bindings.reserve(call.arguments.size() + call.results.size());
    for (size_t i = 0; i < call.arguments.size(); ++i)
      bindings.emplace_back(&callee.parameters[i], Value(call.arguments[i]));
    for (size_t i = 0; i < call.results.size(); ++i)
      bindings.emplace_back(&callee.results[i], Value(call.results[i]));
    Enter(call.callee);
    for (const auto& [formal, value] : bindings) {
      if (formal->kind == Operand::kRegister) {
        Set(*formal, value);
      } else {
        thread_->frame().variables[formal->id] = value;
      }
    }
  }

  void LoadOrStore(const Instruction& instruction) {
    const bool is_load = instruction.opcode == "ld";
    uint64_t address = AddressOf(instruction.operands[is_load ? 1 : 0], instruction.FirstSpace());
    Memory* memory = Admit(address, instruction.Bytes(), !is_load);
    if (memory == nullptr) return;
    const int bytes = TypeBits(instruction.Type()) / 8;
    for (const Operand& element : PartsOf(instruction.operands[is_load ? 0 : 1])) {
      if (is_load) {
        Set(element, Extend(memory->Read(address, bytes), instruction.Type()));
      } else if (address >= kHostMemory) {
        on_the_way_.emplace_back(address, bytes, Value(element));
      } else {
        memory->Write(address, bytes, Value(element));
      }
      address += bytes;
    }
  }

  void UpdateAtomically(const Instruction& instruction) {
    const size_t first = instruction.opcode == "atom" ? 1 : 0;
    const uint64_t address = AddressOf(instruction.operands[first], instruction.FirstSpace());
    const int bytes = instruction.Bytes();
    Memory* memory = Admit(address, bytes, true);
    if (memory == nullptr) return;
    if (!instruction.Has(".add") && !instruction.Has(".or"))
      return Stop(absl::UnimplementedError("atomic"));
    const Instruction operation = {.opcode = instruction.Has(".add") ? "add" : "or",
                                   .modifiers = {instruction.Type()}};
    const uint64_t sources[] = {memory->Read(address, bytes),
                                Value(instruction.operands[first + 1])};
    memory->Write(address, bytes, Evaluate(operation, sources).value());
    if (first == 1) Set(instruction.operands[0], sources[0]);
  }

  void CopyToShared(const std::vector<Operand>& operands) {
    const auto bytes = static_cast<int>(Value(operands[2]));
    const int read = operands.size() > 3 ? static_cast<int>(Value(operands[3])) : bytes;
    const uint64_t to = AddressOf(operands[0], Space::kShared);
    const uint64_t from = AddressOf(operands[1], Space::kGlobal);
    if ((read != 0 && Admit(from, read, false) == nullptr) || Admit(to, bytes, true) == nullptr)
      return;
    for (int i = 0; i < bytes; ++i)
      shared_.Write(to + i, 1, i < read ? global_.Read(from + i, 1) : 0);
  }

  uint64_t Load(uint64_t address, int bytes) {
    const Memory* memory = Admit(address, bytes, false);
    return memory != nullptr ? memory->Read(address, bytes) : 0;
  }

  // The memory that a generic address is in. Null after a fault.
  Memory* Admit(uint64_t address, int bytes, bool is_write) {
    if (address >= kSharedWindow && address <= shared_end_ - bytes) return &shared_;
    if (address >= kLocalWindow && address < kLiteralWindow) return &thread_->local;
    const bool is_private = address >= kSharedWindow && address < kLiteralWindow;
    const bool is_host = address / kWindowBytes == kHostMemory / kWindowBytes;
    if (is_host || (!is_private && launch_.admit(address, bytes, is_write))) return &global_;
    Stop(absl::AbortedError("illegal address"));
    return nullptr;
  }

  void DeliverToHost() {
    for (const auto& [address, bytes, value] : std::exchange(on_the_way_, {}))
      global_.Write(address, bytes, value);
  }

  uint64_t AddressOf(const Operand& address, Space space) {
    const uint64_t value = Value(address.parts[0]) + address.value;
    return WindowOf(space) != 0 ? WindowOf(space) + value % kWindowBytes : value;
  }

  uint64_t Value(const Operand& operand) {
    Frame& frame = thread_->frame();
    switch (operand.kind) {
      case Operand::kRegister:
        return frame.registers[operand.id] ^ (operand.prefix == '!' ? 1 : 0);
      case Operand::kVariable:
        return (frame.variables.contains(operand.id) ? frame.variables : variables_)
                   .at(operand.id) +
               operand.value;
      case Operand::kInteger:
        return operand.value;
      case Operand::kOther:
        return SpecialValue(operand.text);
      default:
        Stop(absl::UnimplementedError("a compound operand"));
        return 0;
    }
  }

  uint64_t SpecialValue(std::string_view text) {
    if (text.starts_with("0f")) return std::stoul(std::string(text.substr(2)), nullptr, 16);
    if (text == "%laneid") return thread_->lane;
    if (text == "%dynamic_smem_size") return launch_.dynamic_shared_bytes;
    const size_t axis = text.back() - 'x';
    if (text.starts_with("%tid.")) return thread_->index.at(axis);
    if (text.starts_with("%ntid.")) return launch_.block.at(axis);
    if (text.starts_with("%ctaid.")) return index_.at(axis);
    if (text.starts_with("%nctaid.")) return launch_.grid.at(axis);
    Stop(absl::UnimplementedError(text));
    return 0;
  }

  void Set(const Operand& result, uint64_t value) {
    if (result.kind != Operand::kRegister)
      return Stop(absl::UnimplementedError("a compound result"));
    const int unused = 64 - program_.registers[result.id].bits();
    thread_->frame().registers[result.id] = value << unused >> unused;
  }

  void Stop(const absl::Status& status) { status_.Update(status); }

  const Program& program_;
  const Launch& launch_;
  const std::array<uint32_t, 3> index_;
  Memory& global_;
  Memory shared_;
  uint64_t shared_end_ = 0;
  std::map<int, uint64_t> variables_;
  std::vector<std::tuple<uint64_t, int, uint64_t>> on_the_way_;
  std::vector<Thread> threads_;
  Thread* thread_ = nullptr;
  absl::Status status_;
};

}  // namespace

uint64_t Memory::Read(uint64_t address, int bytes) const {
  uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) {
    if (const auto found = nonzero_bytes_.find(address + i); found != nonzero_bytes_.end())
      value |= uint64_t{found->second} << 8 * i;
  }
  return value;
}

void Memory::Write(uint64_t address, int bytes, uint64_t value) {
  for (int i = 0; i < bytes; ++i, value >>= 8) {
    if (const auto byte = static_cast<uint8_t>(value); byte != 0) {
      nonzero_bytes_[address + i] = byte;
    } else {
      nonzero_bytes_.erase(address + i);
    }
  }
}

absl::Status Interpret(const Program& program, const Launch& launch, Memory& memory) {
  const auto [width, height, depth] = launch.grid;
  for (uint32_t number = 0; number < width * height * depth; ++number) {
    const std::array index = {number % width, number / width % height, number / width / height};
    if (absl::Status status = Block(program, launch, index, memory).Run(); !status.ok())
      return status;
  }
  return absl::OkStatus();
}

}  // namespace cuvet::ptx::testing
