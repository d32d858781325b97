id: flotsam
name: Flotsam
star: red
security: 0.3
gates: [scythe, jetsam, gallows]
belts: [scrap, iron_ore]
