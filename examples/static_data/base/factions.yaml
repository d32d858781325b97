concord:
  name: Hearth Concord
  capital: ember
  motto: Keep the lamps lit.
  rivals: [wreckers]

guild:
  name: Assayers' Guild
  capital: tally
  motto: Weigh it twice.
  rivals: [wreckers]

wreckers:
  name: The Wreckers
  capital: gallows
  motto: Finders keepers.
  rivals: [concord, guild]

choir:
  name: Silent Choir
  capital: vesper
  rivals: []  # nobody has managed to offend them yet
