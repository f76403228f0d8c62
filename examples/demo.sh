#!/bin/sh
# Runs Experiment 1 in a temporary folder, and prints its accuracy beside the best possible.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

gen-gauss5 300 --seed 1 > train
gen-gauss5 10000 --seed 2 > test
sh -e "$examples/experiment1.sh" > scores
cat scores
awk -v best="$(gen-gauss5 --bayes-rate)" '/wrong/ {
    sub(/\+-.*/, "", $NF)
    printf "Test accuracy %.2f%%, Bayes rate %.2f%%\n", 100 * (1 - $NF), 100 * best
}' scores
