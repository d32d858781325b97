id: lens
name: Focusing Lens
price: 40
volume: 0.5
tags: [refined, fragile]
recipe:
  - {item: silica, count: 8}
  - {item: water_ice, count: 2}  # for the grinding
