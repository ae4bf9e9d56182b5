// The little that the tests need of files and text.
#ifndef CUVET_TESTS_E2E_HARNESS_FILES_H_
#define CUVET_TESTS_E2E_HARNESS_FILES_H_

#include <string>
#include <string_view>
#include <vector>

namespace cuvet::e2e {

// A new, empty folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Both return the new file's path.
  std::string Write(const std::string& name, std::string_view text) const;
  std::string Copy(const std::string& source, const std::string& name) const;

 private:
  std::string path_;
};

// Empty if there is no such file.
std::string ReadFile(const std::string& path);

std::string Absolute(const std::string& path);

// Keeps empty pieces, except after the last separator.
std::vector<std::string> Split(std::string_view text, std::string_view separator);

int Occurrences(std::string_view text, std::string_view part);

}  // namespace cuvet::e2e

#endif  // CUVET_TESTS_E2E_HARNESS_FILES_H_
