# A patch: only the fields named here change. Ice is everywhere now, and heating fuel is not.
- {id: water_ice, price: 1}
- {id: helium, price: 26}
