-- Times the Lua reader for the suite `lookups`: lua lookups.lua PACK

local KEYS = 20000

-- Each is compiled anew for each table, so that LuaJIT gives it a trace of its own, as a game's code has.
local function loop(expression)
  local source = "local rows, keys, names = ... local total = 0 for at = 1, #keys do total = total + %s end return total"
  return assert((loadstring or load)(source:format(expression)))
end

local function nanoseconds(expression, total, ...)
  local run, least = loop(expression), math.huge
  for _ = 1, 30 do
    local start = os.clock()
    local found = run(...)
    least = math.min(least, os.clock() - start)
    assert(found == total)
  end
  return 1e9 * least / KEYS
end

local function random_keys(rows)
  local every, keys = {}, {}
  for key in rows:keys() do every[#every + 1] = key end
  for at = 1, KEYS do keys[at] = every[math.random(#every)] end
  return keys
end

math.randomseed(1)
local open, start = require("tables").open, os.clock()
local tables = open(arg[1])
local opening = 1e9 * (os.clock() - start)
for _, rows in ipairs({ tables.by_id, tables.by_text }) do
  local plain, keys = {}, random_keys(rows)
  for key, row in rows:entries() do plain[key] = row.power end
  local total = loop("rows[keys[at]]")(plain, keys)
  print(nanoseconds("rows:get(keys[at]).power", total, rows, keys), nanoseconds("rows[keys[at]]", total, plain, keys))
end

local keys, names, total = random_keys(tables.heroes), {}, 0
for at, key in ipairs(keys) do
  local number = math.random(0, 99)
  names[at], total = "stat_" .. number, total + key + number
end
print(nanoseconds("rows:get(keys[at]).stats[names[at]]", total, tables.heroes, keys, names))
print(opening)
