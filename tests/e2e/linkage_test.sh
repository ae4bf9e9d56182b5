#!/bin/bash
# Usage: linkage_test.sh NM LIBRARY EXPORTED_PATTERN...
# A preload is loaded into every kind of process, so it must need and export next to nothing.
set -euo pipefail

# Bazel names the toolchain's nm, but not the objdump beside it.
objdump=${1%nm}objdump
library=$2
exports=$(IFS='|' && echo "${*:3}")
status=0

# Fails unless stdin has lines, and each matches the pattern.
expect_only() {
  local what=$1 pattern=$2 lines strays
  lines=$(cat)
  if strays=$(grep -Ev "^($pattern)$" <<<"$lines"); then
    printf 'Unexpected %s:\n%s\n' "$what" "${strays:-(none at all)}"
    status=1
  fi
}

headers=$("$objdump" --private-headers "$library")
symbols=$("$objdump" --dynamic-syms "$library")

expect_only "libraries needed" 'lib(c|m|dl|rt|pthread)\.so\.[0-9]|ld-linux-x86-64\.so\.2' \
  < <(awk '$1 == "NEEDED" { print $2 }' <<<"$headers")

expect_only "symbol versions needed" 'GLIBC_2\.([0-9]|1[0-7])(\.[0-9]+)?' \
  < <(sed -n '/^Version References/,$p' <<<"$headers" | awk '/^ +0x/ { print $NF }')

# The names of symbol versions are listed as absolute symbols.
expect_only "exports" "$exports" \
  < <(awk '/^[0-9a-f]+ [^l]/ && !/\*(UND|ABS)\*/ { print $NF }' <<<"$symbols")

if grep -E '^ +R(UN)?PATH' <<<"$headers"; then
  echo "The library must not name a search path."
  status=1
fi
exit "$status"
