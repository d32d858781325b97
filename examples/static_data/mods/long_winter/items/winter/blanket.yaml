id: blanket
name: Foil Blanket
price: 30
