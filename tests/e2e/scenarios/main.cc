// Usage: PROGRAM list
//        PROGRAM mistake|fixed SCENARIO...
//
// harness/catalog.cc reads the list, the transcript on stdout and the @marks on stderr.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {
namespace {

struct Entry {
  std::string family;
  std::string name;
  Body body;
  Declaration declaration;
};

struct Skip {};

constexpr const char* kRepairNames[] = {"", "succeeds", "declines", "blocks"};

bool playing_fixed = false;
bool expects_repair = false;

std::vector<Entry>& Entries() {
  static std::vector<Entry> entries;
  return entries;
}

std::string BaseName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

void Print(const Entry& entry) {
  const Declaration& declared = entry.declaration;
  std::string finding = "\t";
  if (declared.error != nullptr) finding = std::string("error\t") + declared.error;
  if (declared.warning != nullptr) finding = std::string("warning\t") + declared.warning;
  if (declared.note != nullptr) finding = std::string("note\t") + declared.note;
  printf("%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\t%d", entry.family.c_str(), entry.name.c_str(),
         finding.c_str(), declared.foretold_by, declared.options, declared.machine, declared.fatal,
         kRepairNames[static_cast<int>(declared.repair)], declared.needs_wrappers);
  for (const char* pattern : declared.says) {
    if (pattern != nullptr) printf("\t%s", pattern);
  }
  printf("\n");
}

void Play(std::string_view name) {
  const auto entry = std::ranges::find(Entries(), name, &Entry::name);
  Verify("the scenario exists", entry != Entries().end());
  for (FILE* stream : {stdout, stderr}) fprintf(stream, "@scenario %s\n", entry->name.c_str());
  expects_repair = entry->declaration.repair == Repair::kSucceeds;
  OK(cudaSetDevice(0));
  try {
    entry->body(playing_fixed);
  } catch (const Skip&) {
    fputs("@skipped\n", stderr);
  }
  OK(cudaDeviceSynchronize());
  fputs("@completed\n", stderr);
}

}  // namespace

bool Register(const char* file, const char* name, Body body, const Declaration& declaration) {
  Verify("the name is unique", std::ranges::count(Entries(), name, &Entry::name) == 0);
  const std::string base = BaseName(file);
  Entries().push_back({base.substr(0, base.find('.')), name, body, declaration});
  return true;
}

void SkipUnless(bool condition) {
  if (!condition) throw Skip();
}

int Record(const char* call, Demand demand, int result) {
  const int error_number = errno;
  const cudaError_t last_error = cudaGetLastError();
  printf("%s = %d, last error %d, errno %d\n", call, result, last_error, error_number);
  const bool is_mended = playing_fixed || expects_repair;
  if (demand == Demand::kSuccess || (demand == Demand::kSuccessIfFixed && is_mended)) {
    Verify(call, result == 0 && last_error == cudaSuccess);
  }
  return result;
}

void MarkBug(const char* file, int line, const char* call) {
  const std::string_view text = call;
  const std::string api(text.substr(0, text.find('(')));
  fprintf(stderr, "@bug %s:%d %s\n", BaseName(file).c_str(), line, api.c_str());
}

void Verify(const char* claim, bool holds) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", claim);
  exit(EXIT_FAILURE);
}

}  // namespace cuvet::scenarios

int main(int argc, char** argv) {
  namespace scenarios = cuvet::scenarios;
  setvbuf(stdout, nullptr, _IOLBF, 0);  // The transcript must survive a crash.
  const std::string_view mode = argc > 1 ? argv[1] : "list";
  if (mode == "list") std::ranges::for_each(scenarios::Entries(), scenarios::Print);
  if (mode == scenarios::kExporterMode) scenarios::ServeExport();
  scenarios::playing_fixed = mode == "fixed";
  for (int i = 2; i < argc; ++i) scenarios::Play(argv[i]);
}
