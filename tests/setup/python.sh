#!/usr/bin/env bash
# The libraries that the Python package hands its results to, and the manual's plot.
set -euo pipefail
venv=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}/venv

"$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    matplotlib==3.11.2 pandas==3.1.2 polars==2.2.0 pyarrow==27.0.0
