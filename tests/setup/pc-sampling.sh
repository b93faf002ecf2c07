#!/usr/bin/env bash
# A compiler for AMD GPUs, LLVM's tools to check disassembly against, and both disassembler libraries.
set -euo pipefail
tools=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}

if ! { command -v clang-19 && command -v ld.lld-19 && command -v llvm-objdump-19; } >/dev/null; then
    as_root=$([[ $EUID -eq 0 ]] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq --no-install-recommends clang-19 lld-19 llvm-19
fi

if [[ ! -e $tools/comgr/lib/libamd_comgr.so ]]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        { echo "The test of ROCm's disassembler needs micromamba, mamba or conda." >&2; exit 1; }
    "$conda" create --quiet --yes --prefix "$tools/comgr" --override-channels --channel conda-forge rocm-comgr=6.3.3
fi
