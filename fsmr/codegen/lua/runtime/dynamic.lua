-- What a plain Lua value cannot say, and values of the type `any`, which are MessagePack.

local files = require("file")
local numbers = require("numbers")

local POWERS = files.POWERS

---Stands for None inside a list or a map, where `nil` would be a hole.
---@class fsmr.Null
local null = setmetatable({}, { __tostring = function() return "null" end })

---Bytes inside an `any` value or a key with no type, where a string is text. Equal ones are one object.
---@class fsmr.Bytes
---@field data string
local Bytes = {}
local interned = setmetatable({}, { __mode = "v" })

---@class fsmr.Extension
---@field code integer
---@field data string
local Extension = {}

---@alias fsmr.KeyPart integer|fsmr.Int64|string|fsmr.Bytes

local function bytes(data)
  local found = interned[data] or setmetatable({ data = data }, Bytes)
  interned[data] = found
  return found
end

local function or_null(value)
  if value == nil then return null end
  return value
end

-- The `__pairs` of a value whose metatable lists its keys.
local function in_order(value)
  local keys, at = getmetatable(value).__keys, 0
  return function()
    at = at + 1
    if keys[at] ~= nil then return keys[at], value[keys[at]] end
  end
end

local function map_of(keys, values)
  local map = {}
  for at, key in ipairs(keys) do map[key] = values[at] end
  return setmetatable(map, { __keys = keys, __pairs = in_order })
end

local function type_of(value)
  if type(value) ~= "table" then return type(value) end
  local meta = getmetatable(value)
  if not meta then return "list" end
  if value == null then return "null" end
  if numbers.is_int64(value) then return "int64" end
  return meta == Bytes and "bytes" or meta == Extension and "extension" or meta.__newindex and "row" or "map"
end

local Unpacker = {}
Unpacker.__index = Unpacker

function Unpacker:take(size)
  if size > #self.bytes - self.at then self.file:damaged("a value is cut short") end
  self.at = self.at + size
  return self.bytes:sub(self.at - size + 1, self.at)
end

function Unpacker:unsigned(size)
  local piece, value = self:take(size), 0
  for at = 1, size do value = value * 256 + piece:byte(at) end
  return value
end

function Unpacker:signed(size)
  local value = self:unsigned(size)
  return value < POWERS[8 * size - 1] and value or value - POWERS[8 * size]
end

function Unpacker:extension(size)
  return setmetatable({ code = self:signed(1), data = self:take(size) }, Extension)
end

function Unpacker:array(count, depth)
  if depth == 1024 then self.file:damaged("a value nests too deeply") end
  local items = {}
  for at = 1, count do items[at] = self:value(depth + 1) end
  return items
end

function Unpacker:map(count, depth)
  local items, keys, values = self:array(2 * count, depth), {}, {}
  for at = 1, count do
    keys[at], values[at] = items[2 * at - 1], items[2 * at]
    if keys[at] ~= keys[at] then files.fail("a map has the key NaN, which Lua cannot hold") end
  end
  return map_of(keys, values)
end

function Unpacker:value(depth)
  local code = self:unsigned(1)
  if code < 0x80 then return code end
  if code < 0x90 then return self:map(code - 0x80, depth) end
  if code < 0xa0 then return self:array(code - 0x90, depth) end
  if code < 0xc0 then return self.file:checked_text(self:take(code - 0xa0)) end
  if code == 0xc0 then return null end
  if code == 0xc1 then self.file:damaged("a value has no known type") end
  if code <= 0xc3 then return code == 0xc3 end
  if code <= 0xc6 then return bytes(self:take(self:unsigned(POWERS[code - 0xc4]))) end
  if code <= 0xc9 then return self:extension(self:unsigned(POWERS[code - 0xc7])) end
  if code == 0xca then return numbers.float32(self:unsigned(4)) end
  if code == 0xcb then return numbers.float64(self:unsigned(4), self:unsigned(4)) end
  if code == 0xcf then return numbers.integer(self:unsigned(4), self:unsigned(4)) end
  if code == 0xd3 then return numbers.signed(self:unsigned(4), self:unsigned(4)) end
  if code < 0xcf then return self:unsigned(POWERS[code - 0xcc]) end
  if code < 0xd3 then return self:signed(POWERS[code - 0xd0]) end
  if code <= 0xd8 then return self:extension(POWERS[code - 0xd4]) end
  if code <= 0xdb then return self.file:checked_text(self:take(self:unsigned(POWERS[code - 0xd9]))) end
  if code <= 0xdd then return self:array(self:unsigned(POWERS[code - 0xdb]), depth) end
  if code <= 0xdf then return self:map(self:unsigned(POWERS[code - 0xdd]), depth) end
  return code - 0x100
end

local function decode(file, encoded)
  local value = setmetatable({ file = file, bytes = encoded, at = 0 }, Unpacker):value(0)
  if value ~= null then return value end
end

return {
  bytes = bytes,
  decode = decode,
  in_order = in_order,
  map_of = map_of,
  null = null,
  or_null = or_null,
  type_of = type_of,
}
