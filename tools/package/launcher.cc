// The `cuvet` that pip puts on PATH. It becomes the real one, which lies in the Python package with
// its libraries. It is no script, since Python and shells change signals and the environment.
#include <glob.h>
#include <linux/limits.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#include "core/base/version.h"

namespace cuvet {
namespace {

constexpr int kCuvetFailed = 125;  // As in `cuvet run`.

// Where installers put packages, seen from where they put commands.
constexpr const char* kPackageFolders[] = {
    "/../lib*/*/*-packages",  // An environment, --user or --prefix.
    "/..",                    // --target
    "/../lib*/python",        // --home
    "/../..",                 // The unpacked wheel, to which uv may link.
};

std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string AsPattern(const std::string& path) {
  std::string pattern;
  for (const char c : path) {
    if (std::strchr("*?[\\", c) != nullptr) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

// Empty if there is none. With --user, another Python may hold another version.
std::string FindCommand(const std::string& launcher) {
  for (const char* folder : kPackageFolders) {
    const std::string pattern =
        AsPattern(FolderOf(launcher)) + folder + "/cuvet-" + kVersion + ".dist-info";
    glob_t found = {};
    const bool is_there = glob(pattern.c_str(), 0, nullptr, &found) == 0;
    const std::string metadata = is_there ? found.gl_pathv[0] : "";
    globfree(&found);
    if (is_there) return FolderOf(metadata) + "/cuvet/bin/cuvet";
  }
  return "";
}

int Launch(char** arguments) {
  char launcher[PATH_MAX] = {};
  if (readlink("/proc/self/exe", launcher, sizeof(launcher) - 1) < 0) {
    std::perror("cuvet: cannot read /proc/self/exe");
    return kCuvetFailed;
  }
  const std::string command = FindCommand(launcher);
  if (command.empty()) {
    std::fprintf(stderr,
                 "cuvet: the Python package cuvet %s is not installed beside %s. Install it again; "
                 "to have the command elsewhere, link to it.\n",
                 kVersion, launcher);
    return kCuvetFailed;
  }
  execv(command.c_str(), arguments);
  std::fprintf(stderr, "cuvet: cannot run %s: %s\n", command.c_str(), std::strerror(errno));
  return kCuvetFailed;
}

}  // namespace
}  // namespace cuvet

int main(int, char** argv) { return cuvet::Launch(argv); }
