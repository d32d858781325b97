# Like: sort -n
source: numbers
output: build/sort_integers
jobs:
  sorted:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:integers"
    reduce: "fsmr.plugins.text:repeats"
