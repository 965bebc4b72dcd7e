#!/usr/bin/env bash
# Trains and scores each of the papers' data settings, with Spanish as the target. See docs/data.md.
#
#   examples/paper-settings.sh DATA_FOLDER OUTPUT_FOLDER [train options...]
set -euo pipefail
S=$1/semeval2016 T=$1/transfer out=$2
options=("${@:3}")

train() {
    absacli train "${@:2}" "${options[@]}" -o "$out/$1"
    echo "$1 $(absacli predict "$S/es/test.xml" --model "$out/$1" | absacli score --skip-empty --case-sensitive)"
}

train monolingual "$S/es/train.xml" --dev "$S/es/dev.xml"
train zero-shot "$S/en/train.xml" --dev "$S/en/dev.xml"
absacli balance "$S/es/train.xml" --take 10 | train few-shot "$S/en/train.xml" - --dev "$S/en/dev.xml"
absacli convert "$S"/*/train.xml | train multilingual --dev "$S/en/dev.xml"
for lang in cs en fr nl ru; do absacli convert "$T/$lang/train.json.gz" --lang $lang; done |
    absacli balance --by lang --size 1162 | train clt
translated=("$T/en/train_b.json.gz" --parallel "$T/es/train_translated_b.json.gz" --lang es)
absacli augment translate "${translated[@]}" | train mt
absacli augment code-switch "${translated[@]}" | train code-switching
