-- Finds the nearest of a hundred units with a closure.
local ROUNDS = 200000

local units = {}
for i = 0, 99 do units[i + 1] = { health = i * 37 % 100, x = i * 61 % 100 } end

local function min_by(items, key)
  local best, least = nil, math.huge
  for i = 1, #items do
    local item = items[i]
    local own = key(item)
    if own < least then best, least = item, own end
  end
  return best
end

local total = 0
for round = 0, ROUNDS - 1 do
  local at = round % 100 + 0.25
  total = total + min_by(units, function(unit) return (unit.x - at) * (unit.x - at) end).health
end
print(string.format("%d", total))
