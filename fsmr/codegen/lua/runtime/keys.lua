-- Keys in the order that files have them. Here a key is a list of parts, and an enum is its name.

local dynamic = require("dynamic")
local numbers = require("numbers")

local byte, floor, type_of = string.byte, math.floor, dynamic.type_of

local RANKS = { bytes = 1, string = 2, number = 3, int64 = 3 }

local function is_part(value)
  return RANKS[type_of(value)] ~= nil and value == value
end

-- Not by `<`, which follows the locale.
local function compare_bytes(left, right)
  local at = 1
  while byte(left, at) == byte(right, at) do at = at + 1 end
  return (byte(left, at) or -1) - (byte(right, at) or -1)
end

local function compare_parts(left, right)
  if left == right then return 0 end
  local one, other = type_of(left), type_of(right)
  if RANKS[one] ~= RANKS[other] then return RANKS[one] - RANKS[other] end
  if one == "string" then return compare_bytes(left, right) end
  if one == "bytes" then return compare_bytes(left.data, right.data) end
  if one == "int64" and other == "int64" then
    return left.high == right.high and left.low - right.low or left.high - right.high
  end
  -- An Int64 is further from 0 than any exact number, and nearer than any that is past 64 bits.
  if one == "int64" then left = left.high < 0 and -2 ^ 64 or 2 ^ 64 end
  if other == "int64" then right = right.high < 0 and -2 ^ 64 or 2 ^ 64 end
  return left < right and -1 or 1
end

-- With `is_prefix`, a key equals any `right` that it starts with.
local function compare(left, right, is_prefix)
  for at = 1, #right do
    if left[at] == nil then return -1 end
    local order = compare_parts(left[at], right[at])
    if order ~= 0 then return order end
  end
  return is_prefix and 0 or #left - #right
end

-- A sorted list of keys in one file.
local Sorted = {}
Sorted.__index = Sorted

-- How many keys are below this one. With `or_within`, those that start with it count too.
function Sorted:below(key, or_within)
  local low, high = 0, self.count
  while low < high do
    local middle = floor((low + high) / 2)
    local order = compare(self.at(middle), key, true)
    if order < 0 or order == 0 and or_within then low = middle + 1 else high = middle end
  end
  return low
end

-- From the first key that starts with `low`, or would, to after the last that starts with `high`.
function Sorted:span(low, high)
  return low[1] and self:below(low) or 0, high[1] and self:below(high, true) or self.count
end

function Sorted:find(key)
  local index = self.run_start and type(key[1]) == "number" and key[1] - self.run_start or self:below(key)
  if index >= 0 and index < self.count and compare(self.at(floor(index)), key) == 0 then return floor(index) end
end

local function sorted(binder, slots, count)
  local first, readers = slots[1], {}
  for at, slot in ipairs(slots) do readers[at] = binder:sort_key(slot) end

  local function typed(index)
    local key = {}
    for at = 1, #readers do key[at] = readers[at](index) end
    return key
  end

  local function untyped(index)
    local key = readers[1](index)
    if type_of(key) ~= "list" then binder.file:damaged("a key is malformed") end
    for _, part in ipairs(key) do
      local is_whole = type(part) ~= "number" or part % 1 == 0 and not numbers.may_be_rounded(part)
      if not (is_part(part) and is_whole) then binder.file:damaged("a key is malformed") end
    end
    return key
  end

  local is_run = (first.kind == "int32" or first.kind == "int") and first.cells.width == 0 and first.cells.step == 1
  local run_start = #slots == 1 and is_run and first.cells.base
  return setmetatable({ count = count, at = first.kind == "any" and untyped or typed, run_start = run_start }, Sorted)
end

return { compare = compare, is_part = is_part, sorted = sorted }
