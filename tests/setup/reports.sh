#!/usr/bin/env bash
# Outside readers of reports: a browser, a PDF reader, a mail server, and a display with a clipboard.
set -euo pipefail
venv=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}/venv

for program in chromium pdftotext Xvfb xclip groff; do
    if ! command -v "$program" >/dev/null; then
        as_root=$([[ $EUID -eq 0 ]] || echo sudo)
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq --no-install-recommends \
            chromium fonts-liberation groff-base poppler-utils xclip xvfb
        break
    fi
done
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    aiosmtpd==1.4.6 markdown-it-py==4.0.0 playwright==1.56.0 pyarrow==27.0.0 trustme==1.2.1
