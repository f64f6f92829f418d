-- Looks prices up, and finds half of them.
local TURNS = 20000000

local prices = {}
for i = 0, 99 do prices[i * 2] = i end
local total = 0
for i = 0, TURNS - 1 do total = total + (prices[i % 200] or 1) end
print(string.format("%d", total))
