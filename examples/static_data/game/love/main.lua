-- A regatta of the game's ships. Choose one with the arrow keys, and hold the space bar to push its engine.
-- It reloads the pack whenever a save changes it: love game/love

-- A released game has both files in its own folder, and reads the pack with `love.filesystem.read`.
local DIST = love.filesystem.getSource() .. "/../../dist"
local PACK = DIST .. "/client.pack"
package.path = DIST .. "/lua/?.lua;" .. package.path
local GameData = require("tables")

local COURSE = 700
local tables, header
local waited = 0
-- The game's own state holds keys and not rows, so it outlasts a reload.
local flown, chosen, winner = {}, 1, nil

local function read_header()
  local file = io.open(PACK, "rb")
  if not file then return header end
  local bytes = file:read(56) -- these include the pack's id
  file:close()
  return bytes
end

local function reload()
  local is_open, result = pcall(GameData.open, PACK)
  if not is_open then
    if not tables then error(result) end
    return print("kept the old data: " .. result) -- a type has changed: start the game again
  end
  tables = result
  local fastest
  for ship in tables.ships:values() do
    if not fastest or ship.stats.speed > fastest.stats.speed then fastest = ship end
  end
  print(("%d ships; the fastest is %s, at %d"):format(#tables.ships, fastest.name, fastest.stats.speed))
end

function love.load()
  io.stdout:setvbuf("no")
  header = read_header()
  reload()
end

function love.update(seconds)
  waited = waited + seconds
  if waited > 0.2 then
    local newest = read_header()
    if newest ~= header then reload() end
    header, waited = newest, 0
  end

  local lane = 0
  for key in tables.ships:keys() do
    lane = lane + 1
    local push = lane == chosen and love.keyboard.isDown("space") and 2 or 1
    flown[key] = (flown[key] or 0) + tables.ships:get(key).stats.speed * push * seconds / 2
    if flown[key] > COURSE then winner, flown = tables.ships:get(key).name, {} end
  end
end

function love.keypressed(key)
  local step = key == "down" and 1 or key == "up" and -1 or 0
  chosen = (chosen + step - 1) % #tables.ships + 1
end

function love.draw()
  love.graphics.setColor(1, 1, 1)
  love.graphics.print(winner and winner .. " won the last race" or "Arrows choose a ship, and space pushes it", 20, 10)
  love.graphics.line(20 + COURSE, 40, 20 + COURSE, 580)
  local lane = 0
  for key, ship in tables.ships:entries() do
    lane = lane + 1
    local x, y = 20 + (flown[key] or 0), 20 + 50 * lane
    love.graphics.setColor(1, 1, lane == chosen and 0.3 or 1)
    love.graphics.polygon("fill", x, y, x - 18, y - 7, x - 18, y + 7)
    love.graphics.print(ship.name, x - 18, y + 10)
  end
end
