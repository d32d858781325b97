# Name it after another parent to make the Wreckers' version of that ship.
id: salvaged
extends: hull
abstract: true
faction: wreckers
stats: {hull: 140}
loadout: [harpoon]
