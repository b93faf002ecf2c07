#!/usr/bin/env bash
# Builds the stand-in as a small ROCm installation: FOLDER/lib/librocprofiler-sdk.so.1 and FOLDER/bin/program.
set -euo pipefail
here=$(dirname "$0") root=$1
compile() { "${CC:-cc}" -std=gnu11 -O2 -Wall -Wextra -Wno-unused-parameter -pthread "$@"; }

mkdir -p "$root/lib" "$root/bin"
compile -shared -fPIC -Wl,-soname,librocprofiler-sdk.so.1 "$here/sdk.c" "$here/runtime.c" -ldl -o "$root/lib/librocprofiler-sdk.so.1"
compile "$here/program.c" "$root/lib/librocprofiler-sdk.so.1" "-Wl,-rpath,\$ORIGIN/../lib" -o "$root/bin/program"
compile -shared -fPIC "$here/idle_tool.c" -o "$root/lib/idle_tool.so"
