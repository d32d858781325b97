# A file may hold a list of items.
- {id: silica, name: Silica, price: 3}
- {id: carbon, name: Carbon, price: 5}
- {id: water_ice, name: Water Ice, price: 2, mining: {seconds: 10}}
- {id: helium, name: Helium, price: 15, volume: 25}
