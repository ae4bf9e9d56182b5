"""The GPU benchmark of bounds=1. A package, so that its modules' names clash with no others."""
