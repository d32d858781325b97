# Mining country. The Guild owns every rock and has the receipts.
region: The Ledger
faction: guild
security: 0.6
sky: {nebula: rust, stars: dense}
moon_look:
  surface: metal
  tint: "#8a6f5c"
  craters: many
