-- Lists the health of a hundred units with a closure.
local ROUNDS = 200000

local units = {}
for i = 0, 99 do units[i + 1] = { health = i * 37 % 100, x = i * 61 % 100 } end

local function map(items, change)
  local changed = {}
  for i = 1, #items do changed[i] = change(items[i]) end
  return changed
end

local total = 0
for round = 0, ROUNDS - 1 do
  total = total + map(units, function(unit) return unit.health + round end)[round % 100 + 1]
end
print(string.format("%d", total))
