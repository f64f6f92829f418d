-- Tiny closures that are called over and over, and change a variable of their own.
local COUNTERS, TURNS = 100, 200000

local function counter(step)
  local count = 0
  return function(extra)
    count = count + step
    return count + extra
  end
end

local counters = {}
for i = 0, COUNTERS - 1 do counters[i + 1] = counter(i) end
local total = 0
for turn = 0, TURNS - 1 do
  for i = 1, COUNTERS do total = total + counters[i](turn) end
end
print(string.format("%d", total))
