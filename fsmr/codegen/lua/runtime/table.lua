-- A table, as a game sees it.

local dynamic = require("dynamic")
local files = require("file")
local keys = require("keys")
local numbers = require("numbers")
local rows = require("rows")

local or_null, select, unpack = dynamic.or_null, select, rawget(_G, "unpack") or table.unpack

local INTS = { int32 = true, int = true, int64 = true, uint64 = true }
local MOST_MISSES = 4096 -- that a table remembers
local LEAF = {}

-- The start of a key of these shapes that a game's arguments stand for, or nil if none could start so.
local function sort_key(shapes, enum_names, ...)
  local key, is_open = { ... }, shapes[1].kind == "any"
  for at = 1, select("#", ...) do
    local shape, part = shapes[is_open and 1 or at], key[at]
    if type(part) == "cdata" then files.fail("%s is no key: make it with int64(digits)", tostring(part)) end
    if shape and shape.name then part = enum_names[shape.name][part] end
    if not (shape and keys.is_part(part)) then return nil end
    local is_int = type(part) == "number" or numbers.is_int64(part)
    if not (is_open or INTS[shape.kind] and is_int or not INTS[shape.kind] and type(part) == "string") then
      return nil
    end
    if type(part) == "number" and numbers.may_be_rounded(part) then
      files.fail("%.0f may have been rounded: make such a key with int64(digits)", part)
    end
    key[at] = part
  end
  return key
end

-- A key may be given as its parts or, as `keys` and a reference give it, as a list of them.
local function is_list(key)
  return dynamic.type_of(key) == "list"
end

local function recall(node, ...)
  for at = 1, select("#", ...) do node = node and node[(select(at, ...))] end
  return node and node[LEAF]
end

local function remember(node, value, ...)
  for at = 1, select("#", ...) do
    local part = select(at, ...)
    if part == nil or part ~= part then return end -- no table takes these as keys
    node[part] = node[part] or {}
    node = node[part]
  end
  node[LEAF] = value
end

-- Makes `get`, whose second lookup of a key is one in a plain table.
local function remembering(search, has_one_part)
  local found, misses, miss_count = {}, {}, 0
  local get ---@type function

  local function search_once(self, ...)
    if is_list(...) then return get(self, unpack((...))) end -- by its parts, since a list may change
    if recall(misses, ...) then return nil end
    local row = search(self, ...)
    if row == nil then
      if miss_count == MOST_MISSES then misses, miss_count = {}, 0 end
      remember(misses, true, ...)
      miss_count = miss_count + 1
    elseif has_one_part then
      found[(...)] = row
    else
      remember(found, row, ...)
    end
    return row
  end

  if has_one_part then
    get = function(self, key) return found[key] or search_once(self, key) end
  else
    get = function(self, ...) return recall(found, ...) or search_once(self, ...) end
  end
  return get
end

-- In Lua 5.1 and LuaJIT, `#` asks only a userdata for its length.
local function object_of(methods)
  local newproxy = rawget(_G, "newproxy")
  local object = newproxy and newproxy(true) or setmetatable({}, {})
  local meta = getmetatable(object)
  meta.__index, meta.__newindex, meta.__len, meta.__pairs = methods, rows.refuse, methods.count, methods.entries
  return object
end

local function row_at(layer, index)
  if layer then return layer.row(index) end
  return nil
end

local function rows_at(places)
  local found = {}
  for layer, index in places do found[#found + 1] = or_null(layer.row(index)) end
  return found
end

-- Gives the table, and a function that finds a string in the current language or gives nil.
local function open(expected, layers, enum_names, current_language)
  local methods, object, count = {}, nil, nil
  local first_language = layers:languages()[1]

  local function check_colon(self)
    if self ~= object then error("call a table's methods with a colon, as in items:get(7)", 0) end
  end

  local function key_of(self, ...)
    check_colon(self)
    if is_list(...) then return sort_key(expected.key, enum_names, unpack((...))) end
    return sort_key(expected.key, enum_names, ...)
  end

  local function find(self, ...)
    local key = key_of(self, ...)
    if key then return layers:find(key) end
  end

  local function iterator(read)
    local places = layers:between({}, {})
    return function()
      local layer, index = places()
      if layer then return read(layer, index) end
    end
  end

  local has_one_part = #expected.key == 1 and expected.key[1].kind ~= "any"
  local get = remembering(function(...) return row_at(find(...)) end, has_one_part)
  methods.get = get

  function methods.has(...)
    local may_be_none = expected.value.optional or expected.value.kind == "any"
    if may_be_none then return get(...) ~= nil or find(...) ~= nil end
    return get(...) ~= nil
  end

  function methods.count()
    count = count or layers:count(1)
    return count
  end

  -- A loop keeps no rows, so that one over a large table leaves only garbage.
  function methods.keys()
    return iterator(function(layer, index) return layer.key(index) end)
  end

  function methods.values()
    return iterator(function(layer, index) return or_null(layer.value(index)) end)
  end

  function methods.entries()
    return iterator(function(layer, index) return layer.key(index), layer.value(index) end)
  end

  function methods.with_prefix(self, ...)
    local prefix = key_of(self, ...)
    return prefix and rows_at(layers:between(prefix, prefix)) or {}
  end

  function methods.between(self, low, high)
    low, high = key_of(self, low), key_of(self, high)
    return low and high and rows_at(layers:between(low, high)) or {}
  end

  function methods.floor(self, ...)
    local key = key_of(self, ...)
    if key then return row_at(layers:floor(key)) end
    return nil
  end

  for _, index in ipairs(expected.indexes or {}) do
    methods[index.identifier] = function(self, ...)
      check_colon(self)
      local parts, size = {}, 2 * math.max(select("#", ...), 1) - 1
      for at = 1, size, 2 do
        local part = select(math.floor(at / 2) + 1, ...)
        if part == nil or dynamic.type_of(part) == "null" then
          error(("%s does not search by nil: leave that field out"):format(index.identifier), 2)
        end
        if type(part) == "boolean" then part = part and 1 or 0 end
        parts[at], parts[at + 1] = part, 1 -- the row has a value for the next field
      end
      local prefix = sort_key(index.key, enum_names, unpack(parts, 1, size))
      return prefix and rows_at(layers:indexed(index, prefix)) or {}
    end
  end

  local function text_in(language, key, number)
    if not number then return get(object, language, key) end
    return get(object, language, key .. layers:suffix(language, number))
      or get(object, language, key .. ".other")
      or get(object, language, key)
  end

  local function text(key, number)
    return text_in(current_language(), key, number) or text_in(first_language, key, number)
  end

  methods.translate = first_language and function(self, key, number)
    check_colon(self)
    return text(key, number) or files.fail('the table "%s" has no string "%s"', expected.name, tostring(key))
  end

  -- A nil for `items[7]` would pass for a missing row, and `ipairs` would find the table empty.
  local function refuse_name(_, name)
    local message = 'the table "%s" has no method "%s": find a row with :get(key), and loop with :values()'
    error(message:format(expected.name, tostring(name)), 2)
  end

  object = object_of(setmetatable(methods, { __index = refuse_name }))
  return object, text
end

return { open = open }
