-- Picks the wounded out of a hundred units with a closure.
local ROUNDS = 200000

local units = {}
for i = 0, 99 do units[i + 1] = { health = i * 37 % 100, x = i * 61 % 100 } end

local function filter(items, keep)
  local kept, count = {}, 0
  for i = 1, #items do
    local item = items[i]
    if keep(item) then
      count = count + 1
      kept[count] = item
    end
  end
  return kept
end

local total = 0
for round = 0, ROUNDS - 1 do
  local limit = round % 100
  total = total + #filter(units, function(unit) return unit.health < limit end)
end
print(string.format("%d", total))
