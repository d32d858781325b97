# Two stages: count the words, then list them with the commonest first.
source: text
output: build/word_frequency
jobs:
  words:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:words"
    reduce: sum
  by_frequency:
    from: words
    map: "frequency:commonest_first"
    reduce: list
