#!/usr/bin/env bash
# A real S3 server, which the tests start on loopback. They also use curl and openssl.
set -euo pipefail
prefix=${ROCPD_TEST_TOOLS:-$(dirname "$0")/../../.tools}/minio

if [[ ! -x $prefix/bin/minio ]]; then
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
            minio-server=2025.01.20.14.49.07
    elif minio=$(command -v minio); then
        mkdir -p "$prefix/bin"
        ln -s "$minio" "$prefix/bin/minio"
    else
        echo "The S3 tests need micromamba, mamba or conda, or else minio on the PATH." >&2
        exit 1
    fi
fi
for program in curl openssl; do
    command -v "$program" >/dev/null || { echo "The S3 tests need $program." >&2 && exit 1; }
done
