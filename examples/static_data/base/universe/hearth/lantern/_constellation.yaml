constellation: The Lantern
security: 1.0
