# Like: tr -cd A-Za-z | fold -w 1 | sort | uniq -c
source: text
output: build/letter_count
jobs:
  letters:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:letters"
    reduce: sum
