#!/bin/bash
# Writes the wheel or the tarball, and prints its path. Run through Bazel.
set -euo pipefail

kind=$1  # From the BUILD file.
if [[ $# -ne 2 || $2 == -* ]]; then
  echo "usage: tools/bazel run //:$kind -- FOLDER" >&2
  exit 2
fi
folder=$2
[[ $folder == /* ]] || folder=${BUILD_WORKING_DIRECTORY:-$PWD}/$folder

PATH=$(<external/packaging/bin_folder):$PATH
unset PYTHONHOME PYTHONPATH
export PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1
export SOURCE_DATE_EPOCH=946684800  # The same files make the same archive.
umask 022

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/out"
tools/package/stage.sh "$scratch"

if [[ $kind == wheel ]]; then
  CUVET_STAGED=$scratch hatchling build --target wheel --directory "$scratch" >&2
  auditwheel repair --wheel-dir "$scratch/out" "$scratch"/*.whl
else
  name=cuvet-$(hatchling version)-linux-x86_64
  mv "$scratch/prefix" "$scratch/$name"
  tar --create --gzip --file "$scratch/out/$name.tar.gz" --directory "$scratch" --sort=name \
    --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner "$name"
fi
install -D -m 644 -t "$folder" "$scratch"/out/*
echo "$folder/$(basename "$scratch"/out/*)"
