#!/bin/bash
# Precompiles the library headers that the core and the shim include, which clang-tidy would
# otherwise read again for each target. Prints the file, for Bazel's --define=tidy_pch.
# Usage: precompile_for_tidy.sh ROOT
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

root=$1
triple=x86_64-conda-linux-gnu
header=$root/tidy/libraries.h

git grep -ohE '^#include (<[a-z_]+>|"(absl|gtest|gmock)/[^"]+")' -- core shim | sort -u >"$header"
"$root/tidy/bin/clang" --no-default-config -std=c++20 -fpch-instantiate-templates \
  --gcc-install-dir="$(echo "$root/cc/lib/gcc/$triple"/*)" --sysroot="$root/cc/$triple/sysroot" \
  -isystem "$root/cc/include" -x c++-header "$header" -o "$header.pch"
echo "$header.pch"
