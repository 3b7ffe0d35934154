#!/usr/bin/env bash
# From a wrong result to a report for the vendor. It needs PoCL 3.1 and Oclgrind, as in Debian 12.
#
#   cargo build --bins --examples
#   crates/quadriga/examples/wrong_driver/story.sh target/debug FOLDER
set -euo pipefail
readonly built=${1:?give the folder of the build, such as target/debug}
readonly folder=${2:?give a new folder for the results}
readonly program=$built/examples/wrong_driver quadriga=$built/quadriga

say() { printf '\n# %s\n' "$*"; }

say "The program gives one result on the cores, and another on PoCL."
right=$(QUADRIGA_DEVICES=cpu "$program")
wrong=$(QUADRIGA_DEVICES=opencl:pocl "$program")
printf 'cores: %s\nPoCL:  %s\n' "$right" "$wrong"
if [[ $right == "$wrong" ]]; then
    say "This PoCL does not have the bug, so there is nothing to find."
    exit
fi

say "Verify mode finds the task, and saves its launch."
QUADRIGA_DEVICES=opencl:pocl QUADRIGA_VERIFY=$folder "$program"

say "check says whose fault it is. Its status is 1 unless all agree."
"$quadriga" check "$folder/imbalance/case.toml" || (($? == 1))

say "reduce shrinks the kernel, and writes the report."
"$quadriga" reduce "$folder/imbalance/case.toml" -o "$folder/reduced"
