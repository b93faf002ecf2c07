#!/usr/bin/env bash
# Makes the tests' virtual environment, with all of requirements.txt.
set -euo pipefail
venv=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}/venv

python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The tests need Python 3.11 or newer.")'
# An environment that outlived its Python, or was never finished, is made again.
"$venv/bin/python" -c 'import pip' 2>/dev/null || python3 -m venv --clear "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$(dirname "$0")/requirements.txt"
