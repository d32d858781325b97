concord:
  name: Hearth Concord
  emblem: emblems/concord.png
  capital: ember
  motto: Keep the lamps lit.
  rivals: [wreckers]

guild:
  name: Assayers' Guild
  emblem: emblems/guild.png
  capital: tally
  motto: Weigh it twice.
  rivals: [wreckers]

wreckers:
  name: The Wreckers
  emblem: emblems/wreckers.png
  capital: gallows
  motto: Finders keepers.
  rivals: [concord, guild]

choir:
  name: Silent Choir
  emblem: emblems/choir.png
  capital: vesper
  rivals: []  # nobody has managed to offend them yet
