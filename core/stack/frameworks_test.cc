#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/stack/call_site.h"
#include "core/stack/symbolizer.h"
#include "gtest/gtest.h"

namespace cuvet {
namespace {

CallSite SiteWith(std::vector<SourceFrame> stack) {
  for (SourceFrame& frame : stack) frame.framework = FrameworkOf(frame);
  return {.stack = stack};
}

SourceFrame Python(const std::string& function, const std::string& file, int line = 1) {
  return {.function = function, .file = file, .line = line, .is_python = true};
}

TEST(Frameworks, TemplatesAreFoldedButTheirCallsAreTheUsers) {
  const CallSite site = SiteWith({{"doit", "/cuda/include/cccl/thrust/system/launch.h", 9, "/app"},
                                  {"cub::DeviceFor::Bulk<int>", "", 0, "/app"},
                                  {"invoke", "/usr/include/c++/13/bits/invoke.h", 2, "/app"},
                                  {"Sum", "/home/a/thrust/include/cuda/sum.cu", 5, "/app"}});
  EXPECT_EQ(site.Place(), "Sum sum.cu:5");
  EXPECT_FALSE(site.IsMadeByLibrary());
  EXPECT_FALSE(site.LaunchesLibraryKernel());
  // A suppression's `at` may name the template's frame.
  EXPECT_EQ(std::ranges::count(site.InnerPlaces(), "doit launch.h"), 1);
}

TEST(Frameworks, TheModelsInnermostFrameIsKept) {
  const std::string packages = "/env/lib/python3.12/site-packages/";
  const CallSite site = SiteWith({{"at::embedding", "", 0, packages + "torch/lib/libtorch_cpu.so"},
                                  Python("forward", packages + "torch/nn/sparse.py"),
                                  Python("forward", packages + "transformers/gpt2.py"),
                                  Python("train", packages + "transformers/trainer.py"),
                                  Python("<module>", "train.py")});
  EXPECT_EQ(site.KeyFrames(), (std::vector{&site.stack[2], &site.stack[4]}));
  EXPECT_TRUE(site.LaunchesLibraryKernel());
}

TEST(SourceText, OfInductorsCodeIsTheOperation) {
  const std::string folder = testing::TempDir() + "/dt/";
  const std::string file = folder + "cdt" + std::string(49, 'a') + ".py";
  std::filesystem::create_directory(folder);
  std::ofstream(file) << "  # Topologically Sorted Source Nodes: [a, b], Original ATen: [aten.a]\n"
                         "  stream0 = get_raw_stream(0)\n  first.run(x)\n  second.run(x)\r\n";
  const auto text_at = [&](int line) {
    SourceFrame frame = Python("call", file, line);
    AddSourceText(frame);
    return frame.source;
  };
  EXPECT_EQ(text_at(3), "compiled from a, b (aten.a)");
  EXPECT_EQ(text_at(4), "second.run(x)");
  EXPECT_EQ(text_at(9), "");
}

}  // namespace
}  // namespace cuvet
