#!/usr/bin/env bash
# Trains the built-in model `default`. Run it again to resume.
#
#   scripts/train-default.sh M_ABSA_FOLDER [OUTPUT] [train options...]
. "$(dirname "$0")/m-absa.sh"
output=${2:-$(dirname "$0")/../absacli/builtin/default}

absacli train "$work/train.jsonl" "${options[@]}" --layers 12 --lora 24 --epochs 9 -o "$output" "${@:3}"
