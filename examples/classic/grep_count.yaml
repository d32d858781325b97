# Like: grep -rh error | sort | uniq -c
# Search for something else with --set grep.pattern=...
source: text
output: build/grep_count
jobs:
  grep:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:lines"
    params: {pattern: error}
    reduce: "fsmr.plugins.text:counts"
