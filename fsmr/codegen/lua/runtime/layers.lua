-- Finds a table's rows among the files that have some of them. A place is a layer and the index of a row there.

local keys = require("keys")
local values = require("values")

local compare, each = keys.compare, values.each

local function checked_keys(binder, slots, count, shapes, place)
  if #slots ~= #shapes then binder:mismatch("%s has another number of parts", place) end
  for at, shape in ipairs(shapes) do binder:check(slots[at], shape, place) end
  return keys.sorted(binder, slots, count)
end

-- One file's rows of a table.
local function layer_of(binder, entry, expected)
  local place = ('the table "%s"'):format(expected.name)
  if entry.single ~= (expected.single or false) then
    binder:mismatch("%s is %s single", place, expected.single and "no longer" or "now")
  end
  local layer = {
    file = binder.file,
    entry = entry,
    keys = checked_keys(binder, entry.key, entry.rows, expected.key, "the key of " .. place),
    removed = checked_keys(binder, entry.removed_key, entry.removed, expected.key, "the key of " .. place),
    value = binder:reader(binder:check(entry.value, expected.value, place)),
    indexes = {},
  }
  binder:bind_structs()
  for _, index in ipairs(expected.indexes or {}) do
    local stored = entry.indexes[index.fields] or binder:mismatch("%s has no index on %s", place, index.fields)
    local own_place = ("the index of %s on %s"):format(place, index.fields)
    layer.indexes[index] = { keys = checked_keys(binder, stored.key, stored.count, index.key, own_place), rows = stored.rows }
  end

  local parts, kept = each(entry.key, function(slot) return binder:key(slot) end), {}

  -- As a game sees it.
  function layer.key(index)
    if expected.key[1].kind == "any" then return layer.keys.at(index) end
    return parts[2] and each(parts, function(part) return part(index) end) or parts[1](index)
  end

  -- As `value`, but it is kept, and with it the fields that have been read.
  function layer.row(index)
    if kept[index] == nil then kept[index] = layer.value(index) end
    return kept[index]
  end

  return layer
end

local Layers = {} -- a list of them, the newest first
Layers.__index = Layers

-- The place of this key's row, among the layers from `depth` down.
function Layers:find(key, depth)
  for at = depth or 1, #self do
    local index = self[at].keys:find(key)
    if index then return self[at], index end
    if self[at].removed:find(key) then return nil end
  end
end

-- Whether no newer file has replaced or removed this row.
function Layers:counts(layer, index)
  return layer == self[1] or self:find(layer.keys.at(index)) == layer
end

-- An overlay cannot know how many of its rows are new.
function Layers:count(depth)
  local layer = self[depth]
  if not (layer.file.is_overlay and self[depth + 1]) then return layer.entry.total end
  local count = self:count(depth + 1) + layer.keys.count
  for _, list in ipairs({ layer.keys, layer.removed }) do
    for index = 0, list.count - 1 do
      if self:find(list.at(index), depth + 1) then count = count - 1 end
    end
  end
  return math.max(count, 0)
end

-- An iterator over the places from the first key that starts with `low` to the last that starts with `high`.
function Layers:between(low, high)
  local cursors = {}
  for _, layer in ipairs(self) do
    for _, list in ipairs({ layer.keys, layer.removed }) do
      local start, stop = list:span(low, high)
      if start < stop then cursors[#cursors + 1] = { layer = layer, list = list, index = start, stop = stop } end
    end
  end
  return function()
    while cursors[1] do
      local least = cursors[1] -- among equal keys, the newest layer's
      for _, cursor in ipairs(cursors) do
        cursor.key = cursors[2] and (cursor.key or cursor.list.at(cursor.index))
        if cursor ~= least and compare(cursor.key, least.key) < 0 then least = cursor end
      end
      local index, key = least.index, least.key
      for at = #cursors, 1, -1 do
        local cursor = cursors[at]
        if cursor == least or compare(cursor.key, key) == 0 then
          cursor.index, cursor.key = cursor.index + 1, nil
          if cursor.index == cursor.stop then table.remove(cursors, at) end
        end
      end
      if least.list == least.layer.keys then return least.layer, index end
    end
  end
end

function Layers:floor(key)
  local best, best_index
  for _, layer in ipairs(self) do
    local index = layer.keys:below(key, true) - 1
    while index >= 0 and not self:counts(layer, index) do index = index - 1 end
    if index >= 0 and (not best or compare(layer.keys.at(index), best.keys.at(best_index)) > 0) then
      best, best_index = layer, index
    end
  end
  return best, best_index
end

-- Of an index's key. Files may differ in what stands for None.
local function without_fillers(key)
  for at = #key, 3, -2 do
    if key[at - 1] == 0 then table.remove(key, at) end
  end
  return key
end

-- An iterator over the places whose keys in an index start so.
function Layers:indexed(index, prefix)
  local found, at = {}, 0
  for _, layer in ipairs(self) do
    local own = layer.indexes[index]
    local start, stop = own.keys:span(prefix, prefix)
    for entry = start, stop - 1 do
      local row = own.rows:number(entry)
      if row < 0 or row >= layer.keys.count then layer.file:damaged("an index names a row that is missing") end
      if self:counts(layer, row) then
        local order = self[2] and without_fillers(own.keys.at(entry))
        found[#found + 1] = { layer, row, order = order, key = self[2] and layer.keys.at(row) }
      end
    end
  end
  if self[2] then
    table.sort(found, function(left, right)
      local order = compare(left.order, right.order)
      return order < 0 or order == 0 and compare(left.key, right.key) < 0
    end)
  end
  return function()
    at = at + 1
    if found[at] then return found[at][1], found[at][2] end
  end
end

-- A patch lists them all, and an overlay those that it adds.
function Layers:languages()
  local languages = {}
  for depth = #self, 1, -1 do
    if not self[depth].file.is_overlay then languages = {} end
    for _, language in ipairs(self[depth].entry.languages) do languages[#languages + 1] = language end
  end
  return languages
end

-- What a plural's key ends in for this count.
function Layers:suffix(language, count)
  count = math.abs(count)
  for _, layer in ipairs(count % 1 == 0 and self or {}) do
    for _, plural in ipairs(layer.entry.plurals) do
      local passes = plural.language == language
      for _, test in ipairs(plural.tests) do
        local value = test.modulus == 0 and count or count % test.modulus
        passes = passes and (test.low <= value and value <= test.high) == test.within
      end
      if passes then return plural.suffix end
    end
  end
  return ".other"
end

-- `stack` has a binder and an entry for each file that counts, the newest first.
local function open(expected, stack)
  return setmetatable(each(stack, function(one) return layer_of(one.binder, one.entry, expected) end), Layers)
end

return { open = open }
