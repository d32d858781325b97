# Empty on purpose: kept for player-built stations.
id: fallow
name: Fallow
star: red
gates: [furrow]
belts: [iron_ore]
