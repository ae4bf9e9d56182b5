#!/bin/bash
# The demo says where it runs, and shows each example's finding at a line of its source.
set -euo pipefail

# Hides any GPU, so that the result is the same everywhere.
output=$(CUDA_VISIBLE_DEVICES=-1 examples/demo)
echo "$output"

status=0
while read -r pattern; do
  grep -Eq -- "$pattern" <<<"$output" || { echo "Missing: $pattern" && status=1; }
done <<'END'
running on the fake CUDA
^cuvet: error: cudaMemcpy2D writes 1,936 bytes past the end of dst \[copy-out-of-bounds\]$
^  64 rows of 400 bytes at pitch 512 need 32,656 bytes; 30,720 remain from 0x[0-9a-f]+$
^  hint: the allocation holds 60 rows$
^    at upload +.*upload_image.cu:[0-9]+
^  dst is the start of 30,720 bytes on device 0, from cudaMallocPitch\(400 x 60\)$
^    at make_image +.*upload_image.cu:[0-9]+
\[use-after-free\]$
at grow +.*stale_view.cu:[0-9]+
\[copy-overlap\]$
at slide +.*sliding_window.cu:[0-9]+
\[launch-invalid-block\]$
main +.*swapped_launch.cu:[0-9]+
\[kernel-fault\]$
main +.*host_weights.cu:[0-9]+
END
exit "$status"
