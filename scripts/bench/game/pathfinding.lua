-- A* on a grid with walls and rough ground. The heap is two parallel arrays, so it allocates nothing.
local SIZE, SEARCHES, UNSEEN = 128, 300, 1000000000
local STEP_X, STEP_Y = { 1, 0, -1, 0 }, { 0, 1, 0, -1 }
local abs, floor = math.abs, math.floor

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local Queue = {}
Queue.__index = Queue

function Queue:push(cell, estimate)
  local cells, estimates = self.cells, self.estimates
  local at = self.count + 1
  self.count = at
  while at > 1 do
    local parent = floor(at / 2)
    if estimates[parent] <= estimate then break end
    cells[at], estimates[at] = cells[parent], estimates[parent]
    at = parent
  end
  cells[at], estimates[at] = cell, estimate
end

function Queue:pop()
  local cells, estimates, count = self.cells, self.estimates, self.count - 1
  local best, cell, estimate = cells[1], cells[count + 1], estimates[count + 1]
  self.count = count
  if count == 0 then return best end
  local at = 1
  while true do
    local child = 2 * at
    if child > count then break end
    if child < count and estimates[child + 1] < estimates[child] then child = child + 1 end
    if estimate <= estimates[child] then break end
    cells[at], estimates[at] = cells[child], estimates[child]
    at = child
  end
  cells[at], estimates[at] = cell, estimate
  return best
end

local Grid = {}
Grid.__index = Grid

function Grid:contains(x, y) return x >= 0 and x < SIZE and y >= 0 and y < SIZE end

function Grid:cheapest(from_x, from_y, to_x, to_y)
  local ground, costs, closed = self.ground, {}, {}
  for cell = 1, SIZE * SIZE do costs[cell], closed[cell] = UNSEEN, false end
  local queue = setmetatable({ cells = {}, estimates = {}, count = 0 }, Queue)
  local goal = to_y * SIZE + to_x + 1
  costs[from_y * SIZE + from_x + 1] = 0
  queue:push(from_y * SIZE + from_x + 1, 0)
  while queue.count > 0 do
    local cell = queue:pop()
    if cell == goal then return costs[cell] end
    if not closed[cell] then
      closed[cell] = true
      self.expanded = self.expanded + 1
      local cell_x, cell_y = (cell - 1) % SIZE, floor((cell - 1) / SIZE)
      for step = 1, 4 do
        local x, y = cell_x + STEP_X[step], cell_y + STEP_Y[step]
        if self:contains(x, y) then
          local next = y * SIZE + x + 1
          local cost = costs[cell] + ground[next]
          if ground[next] > 0 and cost < costs[next] then
            costs[next] = cost
            queue:push(next, cost + abs(to_x - x) + abs(to_y - y))
          end
        end
      end
    end
  end
  return -1
end

local grid = setmetatable({ ground = {}, expanded = 0 }, Grid)
for cell = 1, SIZE * SIZE do grid.ground[cell] = rand(5) end
local total = 0
for _ = 1, SEARCHES do
  local from_x = rand(SIZE)
  local from_y = rand(SIZE)
  local to_x = rand(SIZE)
  total = total + grid:cheapest(from_x, from_y, to_x, rand(SIZE))
end
print(string.format("%d %d", total, grid.expanded))
