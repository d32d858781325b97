id: canary
name: Canary
star: yellow
security: 0.3
gates: [seam, hush]
planets:
  - name: Firedamp
    kind: gas
    moons:
      - id: 4018
        name: Cage
        radius_km: 900
        look:
          surface: sulphur
          tint: "#e8d44d"
          craters: few
belts: [helium]
