-- Runs the operation that the first argument names. For a `member` operation, the next two
-- arguments are the node's id and the highest count that it has seen.

local format, operation = W.number(W.world, 'format'), W.take()
if format > W.FORMAT then
  return redis.error_reply(string.format(
    'REFUSED the world has version %d, and this build reads up to %d; use a newer Waystride', format, W.FORMAT))
elseif anyone[operation] then
  return anyone[operation]()
end

local node, seen = W.take(), W.take_number()
if not W.is_member(node, seen) then
  return redis.error_reply('GONE the node has no lease')
end
local answer = member[operation](node)
if type(answer) == 'table' and answer.err then
  return answer
end
-- A heartbeat is not counted. Losing one does no harm, because the next one carries the same data.
return { operation == 'beat' and 0 or W.count(node), answer }
