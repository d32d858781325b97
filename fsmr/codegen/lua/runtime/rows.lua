-- Rows: read-only views that decode each field at its first use.

local dynamic = require("dynamic")

local function refuse(_, field)
  error(("cannot set %s: the game's data is read-only"):format(tostring(field)), 2)
end

local function show(value, depth)
  local kind, shown = dynamic.type_of(value), {}
  if kind == "string" then return ("%q"):format(value) end
  if kind == "bytes" or kind == "extension" then return ("%s(%q)"):format(kind, value.data) end
  if kind ~= "list" and kind ~= "map" and kind ~= "row" then return tostring(value) end
  local name = kind == "row" and getmetatable(getmetatable(value)).name or ""
  if depth == 6 then return name .. "{...}" end
  for key, item in (kind == "list" and ipairs or dynamic.in_order)(value) do
    local label = kind == "row" and key .. " = " or kind == "map" and "[" .. show(key, depth + 1) .. "] = " or ""
    shown[#shown + 1] = label .. show(item, depth + 1)
  end
  return name .. "{" .. table.concat(shown, ", ") .. "}"
end

local function to_string(row)
  return show(row, 0)
end

-- Gives a function from a record to its row. A row is empty, and its metatable keeps the fields that have
-- been read, so reading one again runs no code. `changing` has those that follow the language.
local function viewer(name, fields, readers, changing, tag, variant)
  local Unread = { name = name }

  function Unread.__index(kept, field)
    if field == tag then return variant end
    local read = readers[field]
    if not read then return nil end
    local value = read(kept.__record)
    if not changing[field] then kept[field] = value end
    return value
  end

  return function(record)
    local kept = {
      __index = false,
      __newindex = refuse,
      __pairs = dynamic.in_order,
      __tostring = to_string,
      __keys = fields,
      __record = record,
    }
    kept.__index = kept
    return setmetatable({}, setmetatable(kept, Unread))
  end
end

return { refuse = refuse, viewer = viewer }
