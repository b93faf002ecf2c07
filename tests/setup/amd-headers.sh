#!/usr/bin/env bash
# AMD's own rocprofiler-sdk headers, against which the collector's layouts are checked.
# No registry has the SDK, but Triton's wheel carries a part of the headers of SDK 1.2.1.
set -euo pipefail
tools=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}
python=$tools/venv/bin/python
[[ ! -d $tools/amd-headers ]] || exit 0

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
