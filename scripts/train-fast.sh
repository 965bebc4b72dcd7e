#!/usr/bin/env bash
# Trains the built-in model `fast`, taught by the default one. Run it again to resume.
#
#   scripts/train-fast.sh M_ABSA_FOLDER [OUTPUT] [train options...]
#
# The teacher's answers stay in the working folder, as taught.jsonl.
. "$(dirname "$0")/m-absa.sh"
output=${2:-$(dirname "$0")/../absacli/builtin/fast}

translations() {
    absacli balance "$work/train.jsonl" --by domain --by id --take "$1" --how random --seed "$2"
}

# That format holds one list of opinions, so the predictions come back as labels.
test -f taught.jsonl ||
    translations 3 0 | absacli predict --model default | absacli convert --to labels -o taught.jsonl
{ absacli convert --from labels taught.jsonl && translations 9 1; } |
    absacli train "${options[@]}" --backbone sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 \
        --lora 32 --learning-rate 1.2e-3 --epochs 12 -o "$output" "${@:3}"
