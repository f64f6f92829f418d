-- A wheel of timers. Each is a new closure, which is stored, called once and dropped.
local TURNS, EACH_TURN, SLOTS = 40000, 100, 16

local wheel = {}
for slot = 1, SLOTS do wheel[slot] = {} end
local score = 0
for turn = 0, TURNS - 1 do
  for i = 0, EACH_TURN - 1 do
    local points = (turn + i) % 7
    local slot = wheel[(turn + 1 + i % 15) % SLOTS + 1]
    slot[#slot + 1] = function() score = score + points + i end
  end
  local due = wheel[turn % SLOTS + 1]
  for i = 1, #due do due[i]() end
  wheel[turn % SLOTS + 1] = {}
end
print(string.format("%d", score))
