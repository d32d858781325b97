id: moth
name: Moth
extends: hull
role: starter
faction: concord
price: 0  # handed out at the Flight School
loadout: [mining_laser]
