constellation: The Eel
security: 0.0
sky: {nebula: green}
