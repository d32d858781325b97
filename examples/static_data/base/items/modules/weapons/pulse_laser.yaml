id: pulse_laser
name: Pulse Laser
price: 420
stats:
  damage: 12
recipe:
  - item: lens
    count: 3
  - item: circuit
    count: 2
