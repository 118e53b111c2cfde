#!/bin/bash
# Usage: MDPD=build/mdpd tests/bench/run.sh
# Prints the tables of docs/performance.md, or those that $SUITE matches. Run it on a quiet machine.
set -euo pipefail
cd "$(dirname "$0")"
export PYTHONPATH=../http PYTHONDONTWRITEBYTECODE=1
out=$(dirname "$MDPD")/bench
mkdir -p "$out"

packages=(numpy scipy quantecon fastapi uvicorn uvloop httptools orjson matplotlib-base)
python=${BENCH_PYTHON:-$out/python/bin/python}
if [ -z "${BENCH_PYTHON:-}" ] && [ ! -x "$python" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, or set BENCH_PYTHON to a Python with: ${packages[*]}" >&2
        exit 1
    fi
    micromamba create -y -q -p "$out/python" -c conda-forge python=3.11 "${packages[@]}"
fi

table() {
    # shellcheck disable=SC2053 # SUITE is a pattern.
    [[ $1 == ${SUITE:-*} ]] || return 0
    echo && echo "## ${*:2}" && echo
    "$python" "${@:2}"
}

table solving solving.py standard --request --small --save "$out/standard.json"
table solving solving.py further untuned --request --save "$out/others.json"
table solving chart.py "$out/speed.png" "$out/standard.json" "$out/others.json"
table variants solving.py standard --renumber
table variants solving.py standard --seed 1 --scale 0.1
table variants solving.py standard --seed 2 --scale 3
table methods methods.py standard --scale 0.01 --cap 1
table methods methods.py standard
OPENBLAS_NUM_THREADS=1 table batch batch.py # more threads only slow the loop's small systems
for name in programs tasks growth undiscounted inputs sampling jobs; do
    table $name $name.py
done
