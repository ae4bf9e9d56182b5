// Shows Python the stacks that a TraceDepot takes of it.
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/stack/trace.h"

namespace {

cuvet::TraceDepot& Depot() {
  static auto& depot = *new cuvet::TraceDepot;
  return depot;
}

const char* Keep(std::string text) {
  static thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

// A line for each frame, with tabs between its function, file and line.
const char* Describe(const cuvet::Trace& trace) {
  std::string text;
  for (const cuvet::PythonFrame* frame : trace.python) {
    absl::StrAppend(&text, frame->function, "\t", frame->file, "\t", frame->line, "\n");
  }
  return Keep(std::move(text));
}

}  // namespace

extern "C" {

const char* Capture() { return Describe(Depot().Capture("api", cuvet::CallerFrame())); }

const char* Remember() {
  return Describe(Depot().Find(Depot().Remember("api", cuvet::CallerFrame())));
}

const char* Recognise() {
  return Describe(Depot().Find(Depot().Recognise("api", cuvet::CallerFrame(), 0, true)));
}

const char* RecogniseWithoutPython() {
  return Describe(Depot().Find(Depot().Recognise("api", cuvet::CallerFrame(), 0, false)));
}

const char* Unavailable() { return Keep(absl::StrJoin(Depot().Unavailable(), "; ")); }
}
