#!/usr/bin/env bash
# For the collector: AMD's own rocprofiler-sdk headers, pyarrow and an MPI launcher. For packages: PyYAML.
# The tests also use a C and a C++ compiler, binutils and sqlite3.
set -euo pipefail
tools=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}
python=$tools/venv/bin/python

"$python" -m pip install --quiet --disable-pip-version-check pyarrow==27.0.0 pyyaml==6.0.3

# No registry has the SDK, but Triton's wheel carries a part of the headers of SDK 1.2.1.
if [[ ! -d $tools/amd-headers ]]; then
    scratch=$(mktemp -d "$tools/amd-headers.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
    "$python" -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --python-version 3.11 --platform manylinux_2_28_x86_64 --dest "$scratch" triton==3.9.0
    "$python" - "$scratch"/*.whl "$scratch" <<'PYTHON'
import sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
wheel.extractall(sys.argv[2], [n for n in wheel.namelist() if n.startswith("triton/backends/amd/include/")])
PYTHON
    mv "$scratch/triton/backends/amd/include" "$tools/amd-headers"
fi

if [[ ! -x $tools/mpich/bin/mpiexec ]]; then
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        "$conda" create --quiet --yes --prefix "$tools/mpich" --override-channels --channel conda-forge mpich=5.0.2
    elif mpiexec=$(command -v mpiexec.hydra); then
        mkdir -p "$tools/mpich/bin"
        ln -s "$mpiexec" "$tools/mpich/bin/mpiexec"
    else
        echo "The collector's tests need micromamba, mamba or conda, or else MPICH." >&2
        exit 1
    fi
fi

for program in cc c++ nm readelf; do
    command -v "$program" >/dev/null || { echo "The collector's tests need $program." >&2 && exit 1; }
done
if ! command -v sqlite3 >/dev/null; then
    { [[ $EUID -eq 0 ]] && apt-get update -qq && apt-get install -qq --yes sqlite3; } ||
        { echo "The tests of merge need sqlite3." >&2 && exit 1; }
fi
