constellation: The Plough
# Farm worlds: even the moons have been seeded.
moon_look:
  surface: moss
  tint: "#7fa05a"
