id: fathom
name: Fathom
star: red
gates: [mooring]
planets:
  - name: Deep
    kind: gas
    moons:
      - {id: 4010, name: Plumb, radius_km: 2890, look: {surface: ice}}
      - {id: 4011, name: Line, radius_km: 1040, look: {surface: ice, craters: none}}
      - {id: 4012, name: Sinker, radius_km: 60}
belts: [water_ice]
