# Where new players start. Keep it bright and safe.
region: Hearth
faction: concord
security: 0.9
sky: {nebula: amber, stars: dense}
moon_look:
  surface: rock
  tint: "#c9b79c"
  craters: few
