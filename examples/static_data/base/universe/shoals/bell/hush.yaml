id: hush
name: Hush
star: brown
gates: [vesper, canary]
planets:
  - {name: Rest, kind: ice}
