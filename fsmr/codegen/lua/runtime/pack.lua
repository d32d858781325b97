-- A pack with its patches.

local files = require("file")
local keys = require("keys")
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
    if file.base and not under then fail("the first file is a patch: give its pack first") end
    if under and not file.base then fail("%s is a pack, not a patch", label) end
    if under and file.base ~= under.id then fail("%s is a patch for other data than %s", label, under.label) end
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

-- For each enum, the key that each of its names is. `UNRECOGNIZED` is a key only while it stands for one name.
local function enum_keys_of(read, types)
  local enum_keys, added = {}, {}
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
  return enum_keys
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
      local beneath = entry.mode ~= "changes" and {} or stacks[entry.name]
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
  local pack = { available_languages = {}, pack_id = read[#read].id }
  local language

  local function follow(link, field, key)
    local target = opened[link.table]
    local row
    if link.is_text then
      row = target.object:get(contains(target.languages, language) and language or target.languages[1], key[1])
      if row ~= nil then return row end
    else
      for _, part in ipairs(key) do
        if not keys.is_part(part) then fail("the pack is damaged: the key in %s is malformed", field) end
      end
      local layer, index = target.layers:find(key)
      if layer then return layer.value(index) end
    end
    if link.may_miss then return nil end
    fail('%s refers to a row that the table "%s" does not have', field, link.table)
  end

  local enum_keys = enum_keys_of(read, types)
  local binders = each(read, function(file) return values.binder(file, types, enum_keys, follow) end)
  local stacks = stacks_of(binders)
  for _, expected in ipairs(expected_tables) do
    local stack = stacks[expected.name] or binders[#binders]:mismatch('it has no table "%s"', expected.name)
    opened[expected.name] = tables.open(expected, stack, enum_keys)
    if expected.single then
      singles[expected.identifier] = expected.name
    else
      pack[expected.identifier] = opened[expected.name].object
    end
    for _, own in ipairs(opened[expected.name].languages) do
      if not contains(pack.available_languages, own) then table.insert(pack.available_languages, own) end
    end
  end
  language = pack.available_languages[1] or ""

  local function get(_, name)
    if name == "language" then return language end
    local single = singles[name] and opened[singles[name]].object
    if not single then return nil end
    if not single:has(0) then fail('the table "%s" has no row', singles[name]) end
    return single:get(0)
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
  if not stream then fail("cannot open %s", problem) end
  local bytes = stream:read("*a")
  stream:close()
  return bytes or fail("cannot read %s", path)
end

return { name_of = name_of, open = open, read_path = read_path }
