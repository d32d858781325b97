# A JSON Schema for the rows of the table "items". Fields that are not listed are allowed.
type: object
required: [name, price]
properties:
  name: {type: string, minLength: 1}
  price: {type: integer, minimum: 0}
