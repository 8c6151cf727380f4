-- Which node has each player. A player's lease is stored under the key `seat:NUMBER`. Its `serial`
-- is different for each visit to a node, so that a late message about an earlier visit changes
-- nothing. The serial is 0 while the player is in that node's incoming messages.

local function assign_player(number, node, serial)
  local key = W.key('seat', number)
  W.call('HSET', key, 'node', node, 'serial', serial)
  W.call('PERSIST', key)
  W.call('SADD', W.key('seated', node), number)
end

local function holder(number)
  local fields = W.call('HMGET', W.key('seat', number), 'node', 'serial')
  return fields[1], tonumber(fields[2])
end

local function keep_ticket(ticket, entrant, life)
  return W.call('SET', W.key('ticket', ticket), entrant, 'PX', life)
end

function anyone.issue_ticket()
  return keep_ticket(W.take(), W.take(), W.take())
end

function anyone.redeem_ticket()
  return W.call('GETDEL', W.key('ticket', W.take()))
end

function anyone.find_seat()
  local fields = W.call('HMGET', W.key('seat', W.take()), 'node', 'serial', 'who', 'tokens')
  return fields[1] and { W.node_reply(fields[1]), fields[2] == '0' and 1 or 0, fields[3] or '', fields[4] or '' }
end

function member.take_seat(node)
  local number, serial, who = W.take(), W.take_number(), W.take()
  local owner, before = holder(number)
  if owner == node and (before == 0 or before > serial) or owner and owner ~= node and W.describe(owner) then
    return 0
  end
  assign_player(number, node, serial)
  W.call('HSET', W.key('seat', number), 'who', who)
  return 1
end

function W.update_player_lease(node, number, serial, tokens)
  local owner, before = holder(number)
  if owner == node and before <= serial then
    W.call('HSET', W.key('seat', number), 'serial', serial)
    if tokens ~= '' then
      W.call('HSET', W.key('seat', number), 'tokens', tokens)
    end
  end
end

function W.free_player_lease(node, number, serial)
  local owner, now = holder(number)
  if owner == node and now == serial then
    W.call('DEL', W.key('seat', number))
    W.call('SREM', W.key('seated', node), number)
  end
end

-- Sends a player to a scene's node, if that node is responding. Returns the node, or false if there
-- is no such scene.
function W.send_player(node, number, scene, parcel, ticket, entrant, life)
  local fields = W.call('HMGET', W.key('scene', scene), 'template', 'node')
  local to = W.node_reply(fields[2])
  if to[3] == 1 then
    W.call('SREM', W.key('seated', node), number)
    assign_player(number, fields[2], 0)
    W.send_message(fields[2], 'player', number, parcel)
    if ticket ~= '' then
      keep_ticket(ticket, entrant, life)
    end
  end
  return fields[1] and to
end
