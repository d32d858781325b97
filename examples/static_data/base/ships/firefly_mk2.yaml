id: firefly_mk2
name: Firefly Mk II
extends: firefly
price: 14000
stats: {speed: 210}
loadout: [pulse_laser, pulse_laser, shield]
