#!/bin/bash
# Installs the named parts of the pinned toolchain from conda-forge and PyPI, without root.
# Usage: install.sh ROOT PART...
set -euo pipefail

root=$1
shift

# Separate prefixes: Bazel needs a newer Abseil than libabseil-static allows, conda-forge has no
# CUPTI for CUDA 13.0, and the embedded kernels need CUDA 12 for the sake of older drivers.
packages_of() {
  case $1 in
    bazel) echo bazel=7.7.1 buildifier=8.5.1 ;;
    cc)
      echo gxx_linux-64=14.3 sysroot_linux-64=2.17 libabseil-static=20220623.0 \
        gtest=1.17 gmock=1.17 nlohmann_json=3.12 cuda-version=13.0 \
        cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-nvvm-impl cuda-cudart-dev \
        cuda-cudart-static cuda-driver-dev
      ;;
    nvcc12)
      echo cuda-version=12.9 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-nvvm-impl \
        cuda-cudart-dev_linux-64
      ;;
    formats) echo --no-deps rapidjson=1.1.0.post20250205 utfcpp=4.09 zlib=1.3.2 ;;
    compression) echo --no-deps zstd{,-static}=1.5.7 lz4-c{,-static}=1.9.4 xxhash=0.8.3 ;;
    backtrace) echo --no-deps backtrace=20260706 ;;
    nanobind) echo python=3.12 nanobind=2.12.0 ;;
    # What users run beside cuvet, and what checks its output.
    neighbours)
      echo python=3.12 pip pytest=9 pytest-xdist=3 jsonschema=4 auditwheel=6 openmpi=5 jemalloc=5
      ;;
    libraries) echo --no-deps libcublas-dev=13.1.0.3 libcufft-dev=12.0.0.61 ;; # Only headers.
    # Up to this release, the static runtime's code refers to its functions' names in another way.
    old_runtime) echo --no-deps cuda-cudart-static_linux-64=12.6 ;;
    cupti) echo cuda-cupti-dev=13.1.115 ;;
    # NVIDIA's own wheels, which are ahead of conda-forge. The python part installs them.
    headers) echo nvidia-cuda-runtime==13.5.76 nvidia-cuda-crt==13.5.79 ;;
    python) echo python=3.9 pip ;; # The oldest that the package supports.
    # Bare interpreters, for the extension module's headers and for tests. They borrow the
    # python part's libraries.
    python3.9 | python3.10) echo --no-deps "python=${1#python}" ;;
    python3.1[12]) echo --no-deps {,lib}"python=${1#python}" ;;
    python3.13t | python3.15) echo --no-deps "python=${1:6:4}.*=*_cp3${1#*.}" ;;
    python3.13 | python3.14 | python3.14t)
      echo --no-deps {,lib}"python=${1:6:4}.*=*_cp3${1#*.}"
      ;;
    packaging) echo python=3.12 hatchling=1.32 auditwheel=6 patchelf=0.19 tar=1.35 ;;
    lint) echo clang-format=19.1.7 python=3.11 ruff=0.16.9 mypy=2.3.0 pytest=9 ;;
    # This release no longer runs its checks over system headers, and takes a third of the time.
    tidy) echo clang-tools=22.1.0 clang=22.1.0 ;;
    *)
      echo "install.sh: no toolchain part is called '$1'" >&2
      return 1
      ;;
  esac
}

find_installer() {
  local candidate
  for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    [[ -n $candidate ]] && command -v "$candidate" && return
  done
  cat >&2 <<'MESSAGE'
cuvet installs its toolchain with micromamba, mamba or conda, and none is on PATH.
micromamba is one file and needs no root:

    "${SHELL}" <(curl -L https://micro.mamba.pm/install.sh)

Other ways: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
MESSAGE
  return 1
}

install_packages() {
  local part=$1
  shift
  if [[ $part == headers ]]; then
    "$root/python/bin/python3" -m pip install --no-deps --target "$root/$part" "$@"
  else
    MAMBA_ROOT_PREFIX=$root/mamba "$installer" create --yes --prefix "$root/$part" \
      --override-channels --channel conda-forge "$@"
  fi
}

is_installed() { [[ -f $root/$1/.packages && $(<"$root/$1/.packages") == "$2" ]]; }

for part in "$@"; do
  packages=$(packages_of "$part")
  is_installed "$part" "$packages" && continue
  installer=$(find_installer)
  mkdir -p "$root"
  (
    # Two first runs at once must not write the same prefix.
    flock 9
    is_installed "$part" "$packages" && exit
    echo "Installing the toolchain's $part part into $root/$part" >&2
    rm -rf "${root:?}/$part"
    read -ra specs <<<"$packages"
    install_packages "$part" "${specs[@]}" >"$root/$part.log" 2>&1 || {
      cat "$root/$part.log" >&2
      exit 1
    }
    echo "$packages" >"$root/$part/.packages"
  ) 9>"$root/.lock"
done
