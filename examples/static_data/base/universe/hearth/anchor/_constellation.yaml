constellation: The Anchor
security: 0.8
sky: {nebula: teal}
