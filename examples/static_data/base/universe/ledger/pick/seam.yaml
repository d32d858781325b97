id: seam
name: Seam
star: red
gates: [lode, canary]
belts: [cobalt_ore, carbon]
