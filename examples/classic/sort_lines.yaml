# Like: sort
source: text
output: build/sort_lines
jobs:
  sorted:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:lines"
    reduce: "fsmr.plugins.text:repeats"
