#!/usr/bin/env bash
# Builds Comite and runs the Rust and Python tests. It needs Rust, a C compiler and Python 3.10 or
# later, and installs the rest into .venv, where `import comite` then works. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

[ -x .venv/bin/python ] || python3 -m venv .venv
python=$PWD/.venv/bin/python
# pip reads dependency groups from version 25.1 on.
"$python" -m pip install --quiet "pip>=25.1"
"$python" -m pip install --quiet --no-compile --group test

# Both commands select the whole workspace with its tests, so that features resolve alike and each
# dependency compiles once.
export PYO3_PYTHON=$python PYO3_BUILD_EXTENSION_MODULE=1
cargo build --locked --release --workspace --lib --bins --tests
# Tests that read public data sets are marked as ignored, and run only if COMITE_DATA is set.
cargo test --locked --release --workspace --quiet -- ${COMITE_DATA:+--include-ignored}

library=${CARGO_TARGET_DIR:-target}/release/lib_comite
if [ "$(uname)" = Darwin ]; then library+=.dylib; else library+=.so; fi
install "$library" python/comite/_comite.abi3.so
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$PWD/python" > "$packages/comite.pth"
"$python" -m pytest --quiet "$@"
