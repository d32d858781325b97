id: slag
name: Slag
star: brown
security: 0.2
faction: wreckers  # the Guild stopped paying the garrison
gates: [temper, jetsam]
belts: [scrap]
