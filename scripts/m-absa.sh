# Sourced by the scripts that train the built-in models. It turns M-ABSA (https://github.com/swaggy66/M-ABSA,
# commit cb3121a9) into $work/train.jsonl and $work/dev.jsonl, and sets the options that they share.
set -euo pipefail
data=${1:?give the folder of M-ABSA, which holds <domain>/<lang>/train.txt and dev.txt, gzipped or not}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for part in dev train; do
    for file in "$data"/*/*/"$part".txt*; do
        folder=$(dirname "$file")
        absacli convert "$file" --from tuples --rejects "$work/broken.jsonl" \
            --lang "$(basename "$folder")" --set domain="$(basename "$(dirname "$folder")")"
    done >"$work/$part.jsonl"
done

# A record's id is its line number, so domain and id name one sentence in all 21 languages.
options=(--dev "$work/dev.jsonl" --task tasd --one-per domain --one-per id --patience 0 --seed 0)
