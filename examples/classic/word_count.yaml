# Like: tr -s '[:space:]' '\n' | sort | uniq -c
source: text
output: build/word_count
jobs:
  words:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:words"
    reduce: sum
