id: undertow
name: Undertow
star: pulsar
gates: [gallows, brine]
belts: [starglass]  # the only source: think hard before adding another
