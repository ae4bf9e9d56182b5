#!/bin/bash
# Usage: stage.sh FOLDER
# Collects what the archives hold: FOLDER/prefix, and the wheel's FOLDER/launcher.
set -euo pipefail

tools/install.sh "$1/prefix" >/dev/null
install -D -m 644 -t "$1/prefix/share/cuvet/licenses" external/licenses/*.txt
install tools/package/launcher "$1/launcher"
