-- Checks a file's types against this code's, and makes the functions that read its values.

local dynamic = require("dynamic")
local files = require("file")
local numbers = require("numbers")
local rows = require("rows")

local floor, or_null, POWERS = math.floor, dynamic.or_null, files.POWERS

local function or_nil(slot, read)
  local present = slot.present
  if not present then return read end
  return function(index)
    if present:number(index) == 0 then return nil end
    return read(index)
  end
end

local function each(items, convert)
  local converted = {}
  for at, item in ipairs(items) do converted[at] = convert(item, at) end
  return converted
end

local function parts_of(key)
  return dynamic.type_of(key) == "list" and key or { key }
end

local SCALARS = {
  bool = function(cells, index) return cells:number(index) ~= 0 end,
  int32 = function(cells, index) return cells:number(index) end,
  int = function(cells, index) return cells:number(index) end,
  int64 = function(cells, index) return numbers.signed(cells:halves(index)) end,
  uint64 = function(cells, index) return numbers.integer(cells:halves(index)) end,
  float32 = function(cells, index) return numbers.float32(select(2, cells:halves(index))) end,
  float = function(cells, index) return numbers.float64(cells:halves(index)) end,
  str = function(cells, index, file) return file:checked_text(file:string(cells:number(index))) end,
  bytes = function(cells, index, file) return file:string(cells:number(index)) end,
  any = function(cells, index, file) return dynamic.decode(file, file:string(cells:number(index))) end,
}
SCALARS.date = SCALARS.str

local Binder = {}
Binder.__index = Binder

function Binder:mismatch(problem, ...)
  files.fail("%s does not fit this code: %s. Export them together", self.file.label, problem:format(...))
end

function Binder:definition(slot)
  return self.file:definition(slot.definition, slot.kind)
end

function Binder:check(slot, shape, place)
  local parts = shape.parts or {}
  if slot.kind ~= shape.kind or #slot.parts ~= #parts then self:mismatch("%s has another type", place) end
  if not slot.present ~= not shape.optional then
    self:mismatch("%s is %s optional", place, shape.optional and "no longer" or "now")
  end
  if shape.target and shape.target ~= slot.target then
    self:mismatch('%s no longer refers to "%s"', place, shape.target)
  end
  if shape.name and shape.name ~= self:definition(slot).name then
    self:mismatch("%s has the type %s, not %s", place, self:definition(slot).name, shape.name)
  end
  for at, part in ipairs(parts) do self:check(slot.parts[at], part, place) end
  return slot
end

-- Checks and binds each struct that the readers made so far lead to.
function Binder:bind_structs()
  while self.unbound[1] do
    local definition = table.remove(self.unbound)
    local bound = self.bound[definition]
    for _, field in ipairs(self.types[definition.name].fields) do
      local slot, place = definition.fields[field.name], definition.name .. "." .. field.name
      if not slot then self:mismatch("it has no field %s", place) end
      bound.readers[field.identifier] = self:reader(self:check(slot, field.shape, place))
      for _, link in ipairs(field.links or {}) do
        bound.readers[link.identifier] = self:linked(slot, link, field.name)
        bound.changing[link.identifier] = link.is_text
      end
    end
  end
end

function Binder:reader(slot)
  return or_nil(slot, self:required(slot))
end

function Binder:required(slot)
  local read, cells, file = SCALARS[slot.kind], slot.cells, self.file
  if read then return function(index) return read(cells, index, file) end end
  if slot.inner then return self:container(slot, function(part) return self:reader(part) end) end
  return self[slot.kind](self, slot, self.types[self:definition(slot).name])
end

-- Reads an enum as what `convert` makes of its name.
function Binder:member(slot, convert)
  local members, cells = each(self:definition(slot).members, convert), slot.cells
  return function(index)
    return members[cells:number(index) + 1] or self.file:damaged("an enum's member is missing")
  end
end

-- Reads a map's keys, or a part of a table's.
function Binder:key(slot)
  if slot.kind ~= "enum" then return self:reader(slot) end
  local keys = self.enum_keys[self:definition(slot).name]
  return self:member(slot, function(name) return keys[name] end)
end

-- Reads a part of a key as it sorts, which for an enum is by name.
function Binder:sort_key(slot)
  return slot.kind == "enum" and self:member(slot, tostring) or self:required(slot)
end

function Binder:enum(slot, known)
  return self:member(slot, function(name) return known.members[name] or known.unrecognized end)
end

function Binder:flags(slot, known)
  local definition = self:definition(slot)
  local own_bits = each(definition.members, function(name)
    local value = known.members[name] or known.unrecognized
    if not value then self:mismatch("%s has a new flag, and no bit is left to stand for it", definition.name) end
    return numbers.bits_of(numbers.halves(value))[1]
  end)
  return function(index)
    local high, low, is_set = 0, 0, {}
    for _, position in ipairs(numbers.bits_of(slot.cells:halves(index))) do
      is_set[own_bits[position + 1] or self.file:damaged("a flag is missing")] = true
    end
    for bit in pairs(is_set) do
      if bit < 32 then low = low + POWERS[bit] else high = high + POWERS[bit - 32] end
    end
    return numbers.integer(high, low)
  end
end

function Binder:records(definition, tag, variant)
  local bound, fields = self.bound[definition], { tag }
  if not bound then
    bound = { readers = {}, changing = {} }
    self.bound[definition], self.unbound[#self.unbound + 1] = bound, definition
  end
  for _, field in ipairs(self.types[definition.name].fields) do fields[#fields + 1] = field.identifier end
  local view = rows.viewer(definition.name, fields, bound.readers, bound.changing, tag, variant)
  return function(record)
    if record < 0 or record >= definition.records then self.file:damaged("a record is missing") end
    return view(record)
  end
end

function Binder:struct(slot)
  local record, cells = self:records(self:definition(slot)), slot.cells
  return function(index) return record(cells:number(index)) end
end

function Binder:union(slot, known)
  local union = self:definition(slot)
  local variants = each(union.variants, function(variant)
    local struct, expected = self.file:definition(variant.definition, "struct"), known.variants[variant.name]
    if not expected then return rows.viewer(union.name, { known.tag }, {}, {}, known.tag, known.unrecognized) end
    if expected ~= struct.name then self:mismatch("%s.%s has another type", union.name, variant.name) end
    return self:records(struct, known.tag, variant.name)
  end)
  return function(index)
    local cell = slot.cells:number(index)
    local variant = variants[1] and variants[cell % #variants + 1] or self.file:damaged("a variant is missing")
    return variant(floor(cell / #variants))
  end
end

-- `reader_of` makes the reader of each part, other than a map's keys.
function Binder:container(slot, reader_of)
  local kind, cells = slot.kind, slot.cells
  local parts = each(slot.parts, function(part, at)
    return kind == "map" and at == 1 and self:key(part) or reader_of(part)
  end)

  local function items(read, start, stop)
    local found = {}
    for at = 1, stop - start do found[at] = or_null(read(start + at - 1)) end
    return found
  end

  return function(index)
    local start = cells:number(index)
    local stop = kind == "tuple" and start + 1 or cells:number(index + 1)
    if start < 0 or start >= 2147483648 or start > stop or stop > slot.inner then
      self.file:damaged("a list's items lie outside it")
    end
    if kind == "tuple" then return each(parts, function(part) return part(start) end) end
    if kind == "list" then return items(parts[1], start, stop) end
    return dynamic.map_of(items(parts[1], start, stop), items(parts[2], start, stop))
  end
end

function Binder:linked(slot, link, field)
  if slot.kind == "list" or slot.kind == "map" then
    return or_nil(slot, self:container(slot, function(part) return self:linked(part, link, field) end))
  end
  local function key_part(part) return self:sort_key(part) end
  local key = slot.kind == "tuple" and self:container(slot, key_part) or key_part(slot)
  return or_nil(slot, function(index) return self.follow(link, field, parts_of(key(index))) end)
end

-- `follow` gives the row that a link's key names.
local function binder(file, types, enum_keys, follow)
  local new = { file = file, types = types, enum_keys = enum_keys, follow = follow, bound = {}, unbound = {} }
  return setmetatable(new, Binder)
end

return { binder = binder, each = each, parts_of = parts_of }
