# Like: grep -rh error
# Search for something else with --set grep.pattern=...
source: text
output: build/grep
jobs:
  grep:
    files: "**/*.txt"
    loader: lines
    split: 8MiB
    map: "fsmr.plugins.text:grep"
    params: {pattern: error}
