// A call's stack in the two forms of a log.
#ifndef CUVET_CORE_REPORT_STACK_FORMAT_H_
#define CUVET_CORE_REPORT_STACK_FORMAT_H_

#include <string>
#include <string_view>

#include "core/stack/call_site.h"
#include "nlohmann/json_fwd.hpp"

namespace cuvet {

// Names come from the program, and must not start a line or steer a terminal.
void AppendLine(std::string& out, std::string_view line);

// Shows at most `limit` frames, counting as one each run of frameworks' frames, which it folds.
void AppendStack(std::string& out, const CallSite& site, size_t limit);

// Sets "api" and "stack", and "thread" where the site names one.
void AddSite(nlohmann::ordered_json& object, const CallSite& site);

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_STACK_FORMAT_H_
