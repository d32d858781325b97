id: prospector
name: Prospector
extends: mule
role: mining
price: 16500
stats: {cargo: 600}
loadout: [mining_laser, mining_laser, scanner]
