-- One file's header, directory and columns. Offsets and indexes count from 0, as the format's do.

local checksum = require("checksum")
local numbers = require("numbers")

local byte, floor, HALF = string.byte, math.floor, numbers.HALF

local KINDS = {
  "bool", "int32", "int", "int64", "uint64", "float32", "float", "str", "date",
  "bytes", "any", "list", "map", "tuple", "enum", "flags", "struct", "union",
}
local MODES = { [0] = "whole", "changes", "dropped" }
local DECLARED = { enum = true, flags = true, struct = true, union = true }
local POWERS = { [0] = 1 } -- integers, which `2 ^ n` is not
for bit = 1, 32 do POWERS[bit] = 2 * POWERS[bit - 1] end

local function fail(message, ...)
  error("PackError: " .. message:format(...), 0)
end

local function uint32(bytes, at)
  local a, b, c, d = byte(bytes, at + 1, at + 4)
  return a + b * 256 + c * 65536 + d * 16777216
end

local function hex(bytes)
  return (bytes:gsub(".", function(each) return ("%02x"):format(byte(each)) end))
end

local function is_utf8(text)
  local at = text:find("[\128-\255]")
  while at do
    local _, last = text:find("^[\194-\223][\128-\191]", at)
    if not last then _, last = text:find("^[\224-\239][\128-\191][\128-\191]", at) end
    if not last then _, last = text:find("^[\240-\244][\128-\191][\128-\191][\128-\191]", at) end
    if not last then return false end
    local first, second = byte(text, at, at + 1)
    local is_overlong = first == 224 and second < 160 or first == 240 and second < 144
    if is_overlong or first == 237 and second > 159 or first == 244 and second > 143 then return false end
    at = text:find("[\128-\255]", last + 1)
  end
  return true
end

local Column = {}
Column.__index = Column

function Column:bits(index)
  local width = self.width
  if width == 0 then return 0 end
  local shift = index * width % 8
  local at = self.offset + floor(index * width / 8)
  local a, b, c, d, e = byte(self.bytes, at + 1, at + 5)
  return floor((a + b * 256 + c * 65536 + d * 16777216 + e * HALF) / POWERS[shift]) % POWERS[width]
end

-- A cell as a signed number, which is exact for an `int` or an index.
function Column:number(index)
  if self.width ~= 64 then return self.base + self.step * index + self:bits(index) end
  local high, low = self:halves(index)
  return (high < 2147483648 and high or high - HALF) * HALF + low
end

function Column:halves(index)
  if self.width == 64 then
    local at = self.offset + index * 8
    return uint32(self.bytes, at + 4), uint32(self.bytes, at)
  end
  local low = self.low + self.step * index + self:bits(index)
  return (self.high + floor(low / HALF)) % HALF, low % HALF
end

-- A part of the directory, read from its start.
local Block = {}
Block.__index = Block

function Block:take(size)
  if size > self.stop - self.at then self.file:damaged("its directory is cut short") end
  self.at = self.at + size
  return self.at - size
end

function Block:number()
  local value = 0
  for shift = 0, 28, 7 do
    local each = byte(self.file.bytes, self:take(1) + 1)
    value = value + each % 128 * POWERS[shift]
    if each < 128 and value < 2147483648 then return value end
  end
  self.file:damaged("its directory has too large a number")
end

function Block:flag()
  local value = self:number()
  if value > 1 then self.file:damaged("its directory has too large a number") end
  return value == 1
end

function Block:text()
  local start = self:take(self:number())
  return self.file:checked_text(self.file.bytes:sub(start + 1, self.at))
end

function Block:several(read, ...)
  local items, count = {}, self:number()
  if count > self.stop - self.at then self.file:damaged("its directory is cut short") end
  for at = 1, count do items[at] = read(self, ...) end
  return items
end

function Block:block()
  local start = self:take(self:number())
  return setmetatable({ file = self.file, at = start, stop = self.at }, Block)
end

function Block:column(count)
  local file, width, offset, step = self.file, self:number(), self:number(), self:number()
  local bytes, at = file.bytes, self:take(8)
  if width > 32 and width ~= 64 or offset + count * width / 8 + 8 > #bytes then
    file:damaged("a column lies outside it")
  end
  file:count_cells(count)
  local high, low = uint32(bytes, at + 4), uint32(bytes, at)
  local base = (high < 2147483648 and high or high - HALF) * HALF + low
  local column = { bytes = bytes, width = width, offset = offset, step = step, base = base, high = high, low = low }
  return setmetatable(column, Column)
end

-- The values of one place, such as a field. It has no `kind` if that is a later writer's.
function Block:slot(count, depth)
  if depth > 100 then self.file:damaged("its types nest too deeply") end
  local block = self:block()
  local kind, optional, target = KINDS[block:number()], block:flag(), block:text()
  local slot = { kind = kind, target = target, parts = {} }
  if not kind then return slot end
  slot.cells = block:column((kind == "list" or kind == "map") and count + 1 or count)
  slot.present = optional and block:column(count)
  if kind == "list" or kind == "map" or kind == "tuple" then
    slot.inner = block:number()
    slot.parts = block:several(Block.slot, slot.inner, depth + 1)
  end
  slot.definition = DECLARED[kind] and block:number()
  return slot
end

function Block:definition()
  local block = self:block()
  local kind, name = KINDS[block:number()], block:text()
  local found = { kind = kind, name = name }
  if kind == "enum" or kind == "flags" then
    found.members = block:several(Block.text)
    if kind == "flags" and #found.members > 64 then self.file:damaged(name .. " has too many flags") end
  elseif kind == "struct" then
    found.records, found.fields = block:number(), {}
    self.file:count_cells(found.records)
    block:several(function()
      local field = block:text()
      found.fields[field] = block:slot(found.records, 1)
    end)
  elseif kind == "union" then
    block:text() -- its tag
    found.variants = block:several(function() return { name = block:text(), definition = block:number() } end)
  end
  return found
end

function Block:index()
  local block = self:block()
  local index = { fields = block:text(), count = block:number() }
  index.key, index.rows = block:several(Block.slot, index.count, 1), block:column(index.count)
  return index
end

function Block:plural_test()
  return { modulus = self:number(), low = self:number(), high = self:number(), within = self:flag() }
end

function Block:plural()
  return { language = self:text(), suffix = self:text(), tests = self:several(Block.plural_test) }
end

-- What this file has of a table.
function Block:entry()
  local block = self:block()
  local entry = { name = block:text(), mode = MODES[block:number()] }
  if not entry.mode then self.file:damaged(('the table "%s" has no known mode'):format(entry.name)) end
  if entry.mode == "dropped" then return entry end
  entry.single = block:flag()
  entry.languages = block:several(Block.text)
  entry.total, entry.rows = block:number(), block:number()
  entry.key, entry.value = block:several(Block.slot, entry.rows, 1), block:slot(entry.rows, 1)
  entry.removed = block:number()
  entry.removed_key = block:several(Block.slot, entry.removed, 1)
  entry.indexes, entry.plurals = {}, {}
  if block.at < block.stop then
    for _, index in ipairs(block:several(Block.index)) do entry.indexes[index.fields] = index end
    entry.plurals = block:several(Block.plural)
  end
  return entry
end

local File = {}
File.__index = File

function File:damaged(reason)
  fail("%s is damaged: %s", self.label, reason)
end

function File:check_header()
  local bytes = self.bytes
  if bytes:sub(1, 8) ~= ("FSMRPACK"):sub(1, #bytes) then fail("%s is not a pack", self.label) end
  if #bytes < 64 then self:damaged("it is cut short") end
  local version, size = uint32(bytes, 8), uint32(bytes, 12)
  if version ~= 1 then
    fail("%s is in version %.0f of the format, and this code reads version 1", self.label, version)
  end
  if size ~= #bytes then self:damaged(("it has %d bytes, and should have %.0f"):format(#bytes, size)) end
  if uint32(bytes, 16) ~= checksum(bytes, 21) then self:damaged("its checksum is wrong") end
end

function File:count_cells(count)
  self.cells_left = self.cells_left - count
  if self.cells_left < 0 then self:damaged("it claims more values than it can hold") end
end

function File:definition(position, kind)
  local found = self.definitions[position + 1]
  if not found or found.kind ~= kind then self:damaged("a type's definition is missing") end
  return found
end

function File:string(index)
  if index >= 0 and index < self.strings then
    local start, stop = self.starts:number(index), self.starts:number(index + 1)
    if start >= 0 and start <= stop and stop <= #self.bytes then return self.bytes:sub(start + 1, stop) end
  end
  self:damaged("a string lies outside it")
end

function File:checked_text(text)
  if not is_utf8(text) then self:damaged("it has text that is not UTF-8") end
  return text
end

local function read(bytes, label)
  local file = setmetatable({ bytes = bytes, label = label, cells_left = 64 * #bytes }, File)
  file:check_header()
  file.id = hex(bytes:sub(25, 40))
  local base = hex(bytes:sub(41, 56))
  file.base = base ~= ("0"):rep(32) and base
  local directory = setmetatable({ file = file, at = uint32(bytes, 20), stop = #bytes }, Block):block()
  file.strings = directory:number()
  file.starts = directory:column(file.strings + 1)
  file.definitions = directory:several(Block.definition)
  file.entries = directory:several(Block.entry)
  local has_only_strings = file.entries[1] ~= nil
  for _, entry in ipairs(file.entries) do
    has_only_strings = has_only_strings and entry.mode ~= "dropped" and entry.languages[1] ~= nil
  end
  file.is_overlay = base == ("f"):rep(32) or not file.base and has_only_strings
  return file
end

return { POWERS = POWERS, fail = fail, read = read }
