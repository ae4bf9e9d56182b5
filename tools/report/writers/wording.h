// The phrases that the formats share. They hold the program's names as they are, unescaped.
#ifndef CUVET_TOOLS_REPORT_WRITERS_WORDING_H_
#define CUVET_TOOLS_REPORT_WRITERS_WORDING_H_

#include <string>
#include <string_view>

#include "tools/report/model.h"

namespace cuvet {

// A log joins the two with ": ".
struct MessageParts {
  std::string_view headline;
  std::string_view detail;
};
MessageParts SplitMessage(std::string_view message);

// "8 times in ranks 0–7"
std::string DescribeOccurrences(const FindingGroup& group);

// "the call was repaired", or empty if it was forwarded.
std::string_view DescribeFate(const LoggedFinding& finding);

// "dst is the start of 30,720 bytes on device 0, from cudaMalloc"
std::string DescribeSubject(const LoggedMemory& memory);

// "the launch had grid (1, 1, 1), block (32, 1, 1), on the default stream"
std::string DescribeLaunch(const LoggedLaunch& launch);

// "argument 1 (float*) = 0x7f2ea2800000, the start of 400 bytes of managed memory"
std::string DescribeArgument(const LoggedLaunch::Argument& argument);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_WRITERS_WORDING_H_
