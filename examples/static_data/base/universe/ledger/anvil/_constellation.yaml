constellation: The Anvil
sky: {nebula: crimson}
moon_look: {surface: basalt, tint: "#4a3230"}
