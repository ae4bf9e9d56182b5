#include "core/ptx/code_cache.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace cuvet::ptx {
namespace {

namespace fs = std::filesystem;

class CodeCacheTest : public ::testing::Test {
 protected:
  ~CodeCacheTest() override { fs::remove_all(folder_.parent_path()); }

  std::vector<fs::path> Files() const { return {fs::directory_iterator(folder_), {}}; }
  void AgeFiles() const {
    for (const fs::path& file : Files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }

  const fs::path folder_ = ::testing::TempDir() + "cache/kernels";
  const CodeCache cache_{folder_, 3500};
};

TEST_F(CodeCacheTest, KeepsCodeForAnotherProcess) {
  EXPECT_EQ(cache_.Find("key"), std::nullopt);
  cache_.Store("key", "code");
  EXPECT_EQ(CodeCache(folder_, 3500).Find("key"), "code");
  EXPECT_EQ(cache_.Find("other key"), std::nullopt);
}

TEST_F(CodeCacheTest, StaysOffInAFolderThatOthersCanUse) {
  cache_.Store("key", "code");
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  fs::permissions(folder_, fs::perms::group_write, fs::perm_options::add);
  const CodeCache shared(folder_, 3500);
  EXPECT_FALSE(shared.is_on());
  EXPECT_EQ(shared.Find("key"), std::nullopt);
  shared.Store("other key", "code");
  EXPECT_EQ(Files().size(), 1);
}

TEST_F(CodeCacheTest, TakesADamagedEntryForAMiss) {
  cache_.Store("key", "code");
  std::ofstream(Files().at(0), std::ios::app) << "x";
  EXPECT_EQ(cache_.Find("key"), std::nullopt);
  fs::resize_file(Files().at(0), 3);
  EXPECT_EQ(cache_.Find("key"), std::nullopt);
  cache_.Store("key", "code");
  EXPECT_EQ(cache_.Find("key"), "code");
}

TEST_F(CodeCacheTest, DropsWhatWasUsedLeastRecently) {
  for (const char* key : {"a", "b", "c"}) {
    cache_.Store(key, std::string(1000, 'x'));
    AgeFiles();
  }
  EXPECT_TRUE(cache_.Find("a"));
  cache_.Store("d", std::string(1000, 'x'));
  cache_.Store("too large", std::string(4000, 'x'));
  EXPECT_FALSE(cache_.Find("b"));
  EXPECT_EQ(Files().size(), 3);
  EXPECT_TRUE(cache_.Find("a") && cache_.Find("c") && cache_.Find("d"));
}

TEST_F(CodeCacheTest, GivesAWholeEntryWhileOthersWriteIt) {
  const std::string code(200, 'x');
  cache_.Store("key", code);
  std::vector<std::jthread> ranks;
  ranks.reserve(4);
  while (ranks.size() < 4) {
    ranks.emplace_back([&] {
      const CodeCache own(folder_, 3500);
      for (int round = 0; round < 50; ++round) {
        own.Store("key", code);
        EXPECT_EQ(own.Find("key"), code);
      }
    });
  }
}

}  // namespace
}  // namespace cuvet::ptx
