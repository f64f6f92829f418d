-- A formula of some 500 terms, compiled to a tree of closures and evaluated over and over.
local DEPTH, TURNS = 8, 40000

local function build(depth, seed)
  if depth == 0 then
    if seed % 2 == 0 then return function(x) return x end end
    local constant = seed % 7
    return function() return constant end
  end
  local left, right = build(depth - 1, seed * 4 + 1), build(depth - 1, seed * 5 + 3)
  if seed % 3 == 0 then return function(x) return left(x) + right(x) end end
  if seed % 3 == 1 then return function(x) return left(x) - right(x) end end
  return function(x) return left(x) * 2 + right(x) end
end

local formula = build(DEPTH, 1)
local total = 0
for turn = 0, TURNS - 1 do total = total + formula(turn % 10) end
print(string.format("%d", total))
