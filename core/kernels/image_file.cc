#include "core/kernels/image_file.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/loaded_objects.h"
#include "core/base/mappings.h"
#include "core/ptx/image/fat_binary.h"

namespace cuvet::kernels {
namespace {

constexpr char kImageFile[] = "cuvet_kernels.fatbin";

// The loader's name for the library is the last resort: it may be a symbolic link, or relative to a
// working directory that the program has left.
std::string PathOfThisLibrary() {
  const auto self = reinterpret_cast<Address>(&PathOfThisLibrary);
  std::string path;
  ForEachMapping([&](Address begin, Address end, std::string_view line) {
    const size_t slash = line.find('/');
    if (self >= begin && self < end && slash != std::string_view::npos) path = line.substr(slash);
  });
  return !path.empty() ? path : ObjectAt(self).value_or(LoadedObject()).path;
}

// cuModuleLoadData takes no size, so the driver would read past the end of a truncated image.
bool IsWholeFatbin(const std::string& image) {
  const uint64_t bytes = ptx::FatBinaryBytes(image);
  return bytes != 0 && bytes <= image.size();
}

}  // namespace

absl::StatusOr<std::string> ReadImageFile() {
  const std::string library = PathOfThisLibrary();
  const std::string path = library.substr(0, library.rfind('/') + 1) + kImageFile;
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    return absl::UnavailableError(absl::StrCat("cannot read ", path, ": ", std::strerror(errno)));
  }
  std::ostringstream contents;
  contents << file.rdbuf();
  std::string image = std::move(contents).str();
  if (!IsWholeFatbin(image)) return absl::DataLossError(absl::StrCat(path, " is damaged"));
  return image;
}

}  // namespace cuvet::kernels
