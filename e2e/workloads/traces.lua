-- Runs two loops, and has the second's trace take the first's place.
local function first()
  local s = 0
  for i = 1, 1e6 do s = (s + i * 3) % 1000003 end
end

local function second()
  local s = 0
  for i = 1, 1e6 do s = (s + i * 5) % 1000033 end
end

while os.clock() < 0.4 do first() end
jit.flush()
while os.clock() < 0.8 do second() end
