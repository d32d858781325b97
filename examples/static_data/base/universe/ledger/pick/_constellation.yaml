constellation: The Pick
security: 0.5
sky: {stars: hazy}  # dust from the diggings
