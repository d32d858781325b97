# The Choir was here first, and the Wreckers leave it alone.
constellation: The Bell
faction: choir
security: 0.4
sky: {nebula: none}
moon_look:
  surface: glass
  craters: none
