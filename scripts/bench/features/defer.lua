-- Counts how deeply a small function is nested. LuaJIT has no `defer`, so `pcall` undoes that even after an error.
local TURNS = 5000000

local depth = 0

local function body(n) return n % 7 + depth end

local function guarded(n)
  depth = depth + 1
  local ok, result = pcall(body, n)
  depth = depth - 1
  if not ok then error(result) end
  return result
end

local total = 0
for i = 0, TURNS - 1 do total = total + guarded(i) end
print(string.format("%d", total))
