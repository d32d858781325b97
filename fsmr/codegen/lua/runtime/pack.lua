-- A pack with its patches and overlays.

local files = require("file")
local keys = require("keys")
local layers = require("layers")
local rows = require("rows")
local tables = require("table")
local values = require("values")

local each, fail = values.each, files.fail

local function contains(items, wanted)
  for _, item in ipairs(items) do
    if item == wanted then return true end
  end
  return false
end

local function read_files(bytes_of, ...)
  local read = {}
  for at = 1, select("#", ...) do
    local bytes, under = bytes_of((select(at, ...))), read[at - 1]
    local label = under and "patch " .. at - 1 or "the pack"
    if type(bytes) ~= "string" then fail("%s must be a string of its bytes, and is %s", label, type(bytes)) end
    local file = files.read(bytes, label)
    if not under then
      if file.base then fail("the first file is a patch or an overlay: give its pack first") end
      file.is_overlay = false
    elseif not file.is_overlay then
      if not file.base then fail("%s is a pack, not a patch or an overlay", label) end
      if under.is_overlay then fail("%s is a patch: give it before the overlay %s", label, under.label) end
      if file.base ~= under.id then fail("%s is a patch for other data than %s", label, under.label) end
    end
    read[at] = file
  end
  return read
end

-- The numbers that newer members have been given as keys. They stay, so that a key outlasts a reload.
local new_numbers, new_names = {}, {}

local function new_key(name)
  if not new_numbers[name] then
    new_names[#new_names + 1] = name
    new_numbers[name] = -2147483648 - #new_names -- below any member's
  end
  return new_numbers[name]
end

-- For each enum, the key that each of its names is, and the reverse.
-- `UNRECOGNIZED` is a key only while it stands for one name.
local function enum_keys_of(read, types)
  local enum_keys, enum_names, added = {}, {}, {}
  for name, known in pairs(types) do
    enum_keys[name] = known.members and {}
    for member, value in pairs(known.members or {}) do enum_keys[name][member] = value end
  end
  for _, file in ipairs(read) do
    for _, definition in ipairs(file.definitions) do
      local name = definition.name
      for _, member in ipairs(definition.kind == "enum" and enum_keys[name] and definition.members or {}) do
        if not enum_keys[name][member] then
          enum_keys[name][member] = new_key(member)
          added[name] = added[name] == nil and member
        end
      end
    end
  end
  for name, only in pairs(added) do
    if only then enum_keys[name][only] = types[name].unrecognized end
  end
  for name, own in pairs(enum_keys) do
    enum_names[name] = {}
    for member, key in pairs(own) do enum_names[name][key] = member end
  end
  return enum_keys, enum_names
end

local function name_of(enum, value)
  for identifier, own in pairs(enum) do
    if own == value then return identifier end
  end
  return new_names[-2147483648 - value]
end

-- The entries that count for each table, the newest first.
local function stacks_of(binders)
  local stacks = {}
  for _, binder in ipairs(binders) do
    for _, entry in ipairs(binder.file.entries) do
      local beneath = stacks[entry.name]
      if binder.file.is_overlay then beneath = beneath or {} elseif entry.mode ~= "changes" then beneath = {} end
      if not beneath then binder.file:damaged(('it changes the table "%s", which is not there'):format(entry.name)) end
      stacks[entry.name] = entry.mode ~= "dropped" and beneath or nil
      if entry.mode ~= "dropped" then
        if entry.total < entry.rows or entry.total > entry.rows + (beneath[1] and beneath[1].entry.total or 0) then
          binder.file:damaged(('it miscounts the table "%s"'):format(entry.name))
        end
        table.insert(beneath, 1, { binder = binder, entry = entry })
      end
    end
  end
  return stacks
end

-- `bytes_of` gives the content of each of the files that follow it.
local function open(types, expected_tables, bytes_of, ...)
  local read, opened, singles = read_files(bytes_of, ...), {}, {}
  local pack, language = { available_languages = {} }, nil
  for _, file in ipairs(read) do
    if not file.is_overlay then pack.pack_id = file.id end
  end

  local function current_language()
    return language
  end

  local function follow(link, field, key)
    local target = opened[link.table]
    if link.is_text then
      local text = target.text(key[1])
      if text then return text end
    else
      for _, part in ipairs(key) do
        if not keys.is_part(part) then fail("the pack is damaged: the key in %s is malformed", field) end
      end
      local layer, index = target.layers:find(key)
      if layer then return layer.row(index) end
    end
    if link.may_miss then return nil end
    fail('%s refers to a row that the table "%s" does not have', field, link.table)
  end

  local enum_keys, enum_names = enum_keys_of(read, types)
  local binders = each(read, function(file) return values.binder(file, types, enum_keys, follow) end)
  local stacks = stacks_of(binders)
  for _, expected in ipairs(expected_tables) do
    local stack = stacks[expected.name] or binders[#binders]:mismatch('it has no table "%s"', expected.name)
    local own = { name = expected.name, layers = layers.open(expected, stack) }
    own.object, own.text = tables.open(expected, own.layers, enum_names, current_language)
    opened[expected.name] = own
    if expected.single then singles[expected.identifier] = own else pack[expected.identifier] = own.object end
    for _, name in ipairs(own.layers:languages()) do
      if not contains(pack.available_languages, name) then table.insert(pack.available_languages, name) end
    end
  end
  language = pack.available_languages[1] or ""

  local function get(_, name)
    if name == "language" then return language end
    local single = singles[name]
    if not single then return nil end
    if not single.object:has(0) then fail('the table "%s" has no row', single.name) end
    return single.object:get(0)
  end

  local function set(_, name, value)
    if name ~= "language" then return rows.refuse(pack, name) end
    if not contains(pack.available_languages, value) then
      fail('the pack has no language "%s"; it has [%s]', tostring(value), table.concat(pack.available_languages, ", "))
    end
    language = value
  end

  return setmetatable(pack, { __index = get, __newindex = set })
end

local function read_path(path)
  local stream, problem = io.open(path, "rb")
  if not stream then return fail("cannot open %s", problem) end
  local bytes = stream:read("*a")
  stream:close()
  return bytes or fail("cannot read %s", path)
end

return { name_of = name_of, open = open, read_path = read_path }
