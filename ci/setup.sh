# shellcheck shell=bash
# What the scripts beside this one share: finding or installing what the build needs, and building.
# System packages come from apt. nvcc and PyTorch, where missing, go inside the build folder.

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${WARPCHECK_BUILD_DIR:-$root/build}")
jobs=${WARPCHECK_JOBS:-$(nproc)}
cd "$root"

say() { printf '==> %s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}
have() { command -v "$1" >/dev/null; }

# Each argument is a package, or PROGRAM:PACKAGE for one that is not needed where the program is on PATH.
install_packages() {
  local wanted missing=() known=() as_root=()
  for wanted; do
    if [[ $wanted == *:* ]]; then
      have "${wanted%:*}" || missing+=("${wanted#*:}")
    elif [[ $(dpkg-query -W -f '${db:Status-Status}' "$wanted" 2>/dev/null) != installed* ]]; then
      missing+=("$wanted")
    fi
  done
  ((${#missing[@]})) || return 0
  if ! have apt-get; then
    say "There is no apt here. If the build fails, install your system's equivalents of: ${missing[*]}"
    return 0
  fi
  if ((EUID != 0)); then
    have sudo || die "Run this as root, then try again: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  # One dead source among the machine's own need not matter to us.
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying the lists that are there"
  # Releases split their packages differently: an older clang brings its own runtime. CMake names what still lacks.
  for wanted in "${missing[@]}"; do
    if apt-cache show "$wanted" &>/dev/null; then known+=("$wanted"); else say "This release has no $wanted."; fi
  done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${known[@]}" >/dev/null
}

# pip_install FOLDER REQUIREMENTS...: a virtual environment that holds them. An interrupted one is made again.
pip_install() {
  local folder=$1
  shift
  [[ $(cat "$folder/.requirements" 2>/dev/null) == "$*" ]] && return 0
  install_packages ca-certificates
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  say "Installing with pip, into $folder: $*"
  python3 -m venv --clear "$folder" && "$folder/bin/python" -m pip install --quiet "$@" &&
    echo "$*" >"$folder/.requirements"
}

# conda_install FOLDER PACKAGES...: an environment from conda-forge. Fails where there is no conda.
conda_install() {
  local conda folder=$1
  shift
  for conda in micromamba mamba conda; do
    have "$conda" || continue
    say "Installing with $conda, into $folder: $*"
    rm -rf "$folder"
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null &&
      return 0
  done
  return 1
}

# Sets `nvcc`, looking where the program itself does.
provide_nvcc() {
  local candidate release
  for candidate in "${WARPCHECK_NVCC:-}" nvcc "${CUDA_HOME:-/nonexistent}/bin/nvcc" \
    "${CUDA_PATH:-/nonexistent}/bin/nvcc" /usr/local/cuda/bin/nvcc; do
    nvcc=$(command -v "$candidate") || continue
    release=$("$nvcc" --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
    ((${release:-0} >= 12)) && return 0
    install_nvcc
    say "$candidate is older than CUDA 12. To run warpcheck yourself: export WARPCHECK_NVCC=$nvcc"
    export WARPCHECK_NVCC=$nvcc
    return 0
  done
  install_nvcc
}

# The tests need cuBLAS's headers.
install_nvcc() {
  pip_install "$build/cuda" 'cuda-toolkit[nvcc,nvvm,crt,cudart,cccl,cublas]==13.4.*' ||
    die "nvcc could not be installed. Install the CUDA Toolkit, or set WARPCHECK_NVCC."
  local toolkit
  toolkit=$(echo "$build"/cuda/lib/python3*/site-packages/nvidia/cu13)
  # A wheel can hold no links, and nvcc and the linker look for these names.
  ln -sfn lib "$toolkit/lib64"
  ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
  nvcc=$toolkit/bin/nvcc
}

has_pytorch() { "$1" -c 'import numpy, torch' 2>/dev/null; }

# Sets `python`, which is empty if PyTorch could not be had.
provide_pytorch() {
  local candidates
  mapfile -t candidates < <(type -aP python3 python)
  for python in ${WARPCHECK_PYTHON:+"$WARPCHECK_PYTHON"} "${candidates[@]}" "$build/pytorch/bin/python"; do
    has_pytorch "$python" && python=$(command -v "$python") && return 0
  done
  # conda-forge has a build for the CPU alone. The one that pip gives brings gigabytes of CUDA libraries.
  conda_install "$build/pytorch" pytorch-cpu numpy && has_pytorch "$python" && return 0
  say "pip's PyTorch takes about 6 GB. To use one that you have, stop this and set WARPCHECK_PYTHON."
  pip_install "$build/pytorch" torch numpy && has_pytorch "$python" && return 0
  say "PyTorch could not be installed, so only .cu files can be checked. WARPCHECK_PYTHON names a Python that has it."
  python=
}

# A file that does not build is tried with PyTorch's own headers, which include Python's.
provide_python_headers() {
  local header
  header=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h
  [[ -f $header || $header != /usr/include/* ]] || install_packages python3-dev
}

# The plugin's tests put this folder on the path, so the Python that has PyTorch stays as it is.
provide_pytest() {
  [[ -d $build/pytest/xdist ]] && return 0
  say "Installing with pip, into $build/pytest: pytest pytest-xdist"
  "$python" -m pip install --quiet --no-compile --upgrade --target "$build/pytest" pytest pytest-xdist
}

# provide_triton FOLDER REQUIREMENT: the tests put it on the path. It takes 1 GB, so a build alone does without.
provide_triton() {
  [[ -d $build/$1/triton ]] && return 0
  say "Installing with pip, into $build/$1: $2"
  "$python" -m pip install --quiet --no-compile --no-deps --upgrade --target "$build/$1" "$2" ||
    say "Triton could not be installed, so its tests will fail."
}

set_up() {
  install_packages g++:g++ cmake:cmake ninja:ninja-build pkg-config:pkg-config addr2line:binutils \
    libbenchmark-dev libboost-dev libcereal-dev libcli11-dev libffi-dev libfmt-dev libgmock-dev libgtest-dev \
    liblz4-dev librapidcheck-dev libzstd-dev nlohmann-json3-dev clang++:clang libclang-rt-dev python3:python3 \
    xmllint:libxml2-utils bwrap:bubblewrap
  provide_nvcc
  provide_pytorch
  [[ -z $python ]] || provide_python_headers
  [[ -z $python ]] || provide_pytest || say "pytest could not be installed, so the tests of the plugin will fail."
  say "Using $nvcc${python:+ and $python}"

  local options=(-DWARPCHECK_NVCC="$nvcc" -DWARPCHECK_PYTHON="$python")
  if ! grep -qsxF "WARPCHECK_NVCC:FILEPATH=$nvcc" "$build/CMakeCache.txt"; then
    # CMake cannot move a build to another toolkit.
    rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
    options+=(-G Ninja)
  fi
  cmake -S . -B "$build" --log-level=WARNING "${options[@]}"
}

# build_targets TARGET...
build_targets() {
  say "Building in $build"
  cmake --build "$build" --parallel "$jobs" --target "$@"
}
