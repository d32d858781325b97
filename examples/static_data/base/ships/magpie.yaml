# A stolen Firefly: as fast as ever, with less of the hull left.
id: magpie
name: Magpie
extends: [firefly, salvaged]
price: 5200
