# A mod's ship may extend one from the base game.
id: icebreaker
name: Icebreaker
extends: prospector
price: 24000
stats: {hull: 1100, speed: 45}
