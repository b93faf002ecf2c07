#!/usr/bin/env bash
# The virtual environment that the other scripts share, with the test runner and the linters.
set -euo pipefail
venv=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}/venv

[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check mypy==2.5.0 pytest==9.2.0 ruff==0.17.8
