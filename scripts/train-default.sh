#!/usr/bin/env bash
# Trains the built-in model on M-ABSA train (https://github.com/swaggy66/M-ABSA, commit cb3121a9).
#
#   scripts/train-default.sh M_ABSA_FOLDER [OUTPUT] [train options...]
#
# The folder holds <domain>/<lang>/{train,dev}.txt, gzipped or not. Run it again to resume.
set -euo pipefail
data=${1:?give the folder of M-ABSA}
output=${2:-$(dirname "$0")/../absacli/builtin/default}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# A record's id is its line number, so domain and id name one sentence in all 21 languages.
records() {
    for file in "$data"/*/*/"$1".txt*; do
        folder=$(dirname "$file")
        absacli convert "$file" --from tuples --rejects "$work/broken-$1.jsonl" \
            --lang "$(basename "$folder")" --set domain="$(basename "$(dirname "$folder")")"
    done
}

records dev >"$work/dev.jsonl"
records train >"$work/train.jsonl"
absacli train "$work/train.jsonl" --dev "$work/dev.jsonl" --task tasd --one-per domain --one-per id \
    --layers 12 --lora 24 --epochs 9 --patience 0 --seed 0 -o "$output" "${@:3}"
