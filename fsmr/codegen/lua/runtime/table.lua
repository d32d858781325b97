-- One table, as a pack and its patches give it.

local dynamic = require("dynamic")
local files = require("file")
local keys = require("keys")
local numbers = require("numbers")
local rows = require("rows")
local values = require("values")

local each, select = values.each, select

-- One file's rows of a table.
local function layer_of(binder, entry, expected)
  local place = ('the table "%s"'):format(expected.name)
  if entry.single ~= (expected.single or false) then
    binder:mismatch("%s is %s single", place, expected.single and "no longer" or "now")
  end
  for _, slots in ipairs({ entry.key, entry.removed_key }) do
    if #slots ~= #expected.key then binder:mismatch("the key of %s has another number of parts", place) end
    for at, shape in ipairs(expected.key) do binder:check(slots[at], shape, "the key of " .. place) end
  end
  local parts = each(entry.key, function(slot) return binder:key(slot) end)
  local layer = {
    keys = keys.sorted(binder, entry.key, entry.rows),
    removed = keys.sorted(binder, entry.removed_key, entry.removed),
    key = #parts == 1 and parts[1] or function(index) return each(parts, function(part) return part(index) end) end,
    value = binder:reader(binder:check(entry.value, expected.value, place)),
  }
  if expected.key[1].kind == "any" then layer.key = layer.keys.at end
  binder:bind_structs()
  return layer
end

local Layers = {} -- a list of them, the newest first
Layers.__index = Layers

-- The layer that has this key's row, and its index there.
function Layers:find(key)
  for _, layer in ipairs(self) do
    local index = layer.keys:find(key)
    if index then return layer, index end
    if layer.removed:find(key) then return nil end
  end
end

-- An iterator over each row's layer and index, in the order of their keys.
function Layers:places()
  local cursors = {}
  for _, layer in ipairs(self) do
    for _, list in ipairs({ layer.keys, layer.removed }) do
      if list.count > 0 then cursors[#cursors + 1] = { layer = layer, list = list, index = 0, stop = list.count } end
    end
  end
  return function()
    while cursors[1] do
      local least = cursors[1] -- among equal keys, the newest layer's
      for _, cursor in ipairs(cursors) do
        cursor.key = cursors[2] and (cursor.key or cursor.list.at(cursor.index))
        if cursor ~= least and keys.compare(cursor.key, least.key) < 0 then least = cursor end
      end
      local index, key = least.index, least.key
      for at = #cursors, 1, -1 do
        local cursor = cursors[at]
        if cursor == least or keys.compare(cursor.key, key) == 0 then
          cursor.index, cursor.key = cursor.index + 1, nil
          if cursor.index == cursor.stop then table.remove(cursors, at) end
        end
      end
      if least.list == least.layer.keys then return least.layer, index end
    end
  end
end

-- The key that a game's arguments stand for, or nil if no key could be so.
local function sort_key(names, ...)
  local key = { ... }
  for at = 1, select("#", ...) do
    if names[at] then key[at] = names[at][key[at]] end
    if not keys.is_part(key[at]) then return nil end
    if type(key[at]) == "number" and numbers.may_be_rounded(key[at]) then
      files.fail("%.0f may have been rounded: make such a key with int64(digits)", key[at])
    end
  end
  return key
end

-- `get` keeps the rows that it has found, so a second lookup is one of a plain table.
local function remembering(search, has_one_part)
  local found, ROW = {}, {}
  if has_one_part then
    return function(self, key)
      local row = found[key]
      if row == nil then
        row = search(self, key)
        if row ~= nil then found[key] = row end
      end
      return row
    end
  end
  return function(self, ...)
    local node = found
    for at = 1, select("#", ...) do node = node and node[(select(at, ...))] end
    local row = node and node[ROW]
    if row ~= nil then return row end
    row, node = search(self, ...), found
    if row == nil then return nil end
    for _, part in ipairs({ ... }) do
      node[part] = node[part] or {}
      node = node[part]
    end
    node[ROW] = row
    return row
  end
end

-- In Lua 5.1 and LuaJIT, `#` asks only a userdata for its length.
local function object_of(methods)
  local newproxy = rawget(_G, "newproxy")
  local object = newproxy and newproxy(true) or setmetatable({}, {})
  local meta = getmetatable(object)
  meta.__index, meta.__newindex, meta.__len, meta.__pairs = methods, rows.refuse, methods.count, methods.entries
  return object
end

-- `stack` has a binder and an entry for each file that counts, the newest first.
local function open(expected, stack, enum_keys)
  local layers = setmetatable(each(stack, function(one) return layer_of(one.binder, one.entry, expected) end), Layers)
  local newest, methods, names, object = stack[1].entry, {}, {}, nil
  for at, shape in ipairs(expected.key) do
    names[at] = shape.name and {}
    for name, value in pairs(enum_keys[shape.name] or {}) do names[at][value] = name end
  end

  local function find(self, ...)
    if self ~= object then error("call a table's methods with a colon, as in items:get(7)", 0) end
    local key = sort_key(names, ...)
    if key then return layers:find(key) end
  end

  local function row_at(layer, index)
    if layer then return layer.value(index) end
    return nil
  end

  local function iterator(read)
    local places = layers:places()
    return function()
      local layer, index = places()
      if layer then return read(layer, index) end
    end
  end

  local has_one_part = #expected.key == 1 and expected.key[1].kind ~= "any"
  methods.get = remembering(function(...) return row_at(find(...)) end, has_one_part)

  function methods.has(...)
    return methods.get(...) ~= nil or find(...) ~= nil
  end

  function methods.count()
    return newest.total
  end

  function methods.keys()
    return iterator(function(layer, index) return layer.key(index) end)
  end

  function methods.values()
    return iterator(function(layer, index) return dynamic.or_null(layer.value(index)) end)
  end

  function methods.entries()
    return iterator(function(layer, index) return layer.key(index), layer.value(index) end)
  end

  object = object_of(methods)
  return { object = object, layers = layers, languages = newest.languages }
end

return { open = open }
