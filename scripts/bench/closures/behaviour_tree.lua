-- Guards who each run a behaviour tree that is built of closures, once a turn.
local GUARDS, TURNS = 500, 4000

local function sequence(children)
  return function()
    for i = 1, #children do
      if not children[i]() then return false end
    end
    return true
  end
end

local function selector(children)
  return function()
    for i = 1, #children do
      if children[i]() then return true end
    end
    return false
  end
end

local function cooldown(turns, child)
  local wait = 0
  return function()
    if wait > 0 then
      wait = wait - 1
      return false
    end
    wait = turns
    return child()
  end
end

local function tree(guard)
  local function heal() guard.health = guard.health + 30; return true end
  local function shoot()
    guard.ammo, guard.shots = guard.ammo - 1, guard.shots + 1
    guard.threat, guard.health = guard.threat - 2, guard.health - 7
    return true
  end
  local function reload() guard.ammo = 6; return true end
  local function patrol() guard.steps, guard.threat = guard.steps + 1, guard.threat + 1; return true end
  return selector {
    sequence { function() return guard.health < 40 end, cooldown(3, heal) },
    sequence {
      function() return guard.threat > 4 end,
      selector { sequence { function() return guard.ammo > 0 end, shoot }, reload },
    },
    patrol,
  }
end

local guards, trees = {}, {}
for i = 0, GUARDS - 1 do
  guards[i + 1] = { health = 100, ammo = i % 7, threat = i % 13, shots = 0, steps = 0 }
  trees[i + 1] = tree(guards[i + 1])
end
for _ = 1, TURNS do
  for i = 1, GUARDS do trees[i]() end
end
local shots, steps = 0, 0
for i = 1, GUARDS do shots, steps = shots + guards[i].shots, steps + guards[i].steps end
print(string.format("%d %d", shots, steps))
