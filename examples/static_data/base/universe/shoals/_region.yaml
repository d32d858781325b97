# Lawless. The best ore is here, and so is everyone who wants your cargo.
region: The Shoals
faction: wreckers
security: 0.1
sky: {nebula: violet, stars: sparse}
moon_look:
  surface: ice
  tint: "#9fb4c7"
  craters: many
