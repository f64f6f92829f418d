-- Passes numbers through a ring buffer.
local TURNS = 20000000

local Ring = {}
Ring.__index = Ring

function Ring:add(item) self.items[#self.items + 1] = item end

function Ring:exchange(item)
  local items, oldest = self.items, self.oldest
  local old = items[oldest]
  items[oldest] = item
  self.oldest = oldest == #items and 1 or oldest + 1
  return old
end

local ring = setmetatable({ items = {}, oldest = 1 }, Ring)
for i = 0, 63 do ring:add(i) end
local total = 0
for i = 0, TURNS - 1 do total = total + ring:exchange(i) end
print(string.format("%d", total))
