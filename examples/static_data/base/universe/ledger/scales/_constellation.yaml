constellation: The Scales
security: 0.7
