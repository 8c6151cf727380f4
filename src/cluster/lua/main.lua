-- Runs the operation that the first argument names. A member's is followed by its id and its count.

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
-- A beat that is forgotten does no harm, since the next one says the same.
return { operation == 'beat' and 0 or W.count(node), answer }
