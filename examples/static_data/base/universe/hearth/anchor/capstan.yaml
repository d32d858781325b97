id: capstan
name: Capstan
star: yellow
gates:
  - mooring
  - toll  # the main trade lane, expect queues
planets:
  - {name: Pawl, kind: barren}
