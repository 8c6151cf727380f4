-- Applies the messages that a node sends, in order and exactly once.

local handlers = {}

function handlers.events()
  W.add_events(W.take_number(), W.take(), W.take_number())
end

function handlers.gap()
  W.new_run()
end

function handlers.note(node)
  W.update_player_lease(node, W.take(), W.take_number(), W.take())
end

function handlers.free(node)
  W.free_player_lease(node, W.take(), W.take_number())
end

function handlers.send(node, answers)
  answers[#answers + 1] = W.send_player(node, W.take(), W.take(), W.take(), W.take(), W.take(), W.take())
end

function handlers.reserve_ids(node)
  local name, fence, last_id = W.take(), W.take(), W.take()
  if W.owns(node, name, fence) then
    W.reserve_ids(name, last_id)
  end
end

function handlers.give(node)
  local name, fence, players, to = W.take(), W.take(), W.take(), W.take()
  if W.owns(node, name, fence) then
    W.orphan(name, 'it has moved to another node', players)
    W.reassign(name, node, to)
  end
end

function handlers.carry(node, answers)
  answers[#answers + 1] = W.carry(node)
end

function handlers.abandon_player(node)
  W.abandon_player(node, W.take(), W.take_number())
end

function handlers.abandon_scene(node)
  local name, fence, players = W.take(), W.take(), W.take()
  if W.owns(node, name, fence) then
    W.abandon_scene(name, node, players)
  end
end

function handlers.destroy(node)
  local name, fence = W.take(), W.take()
  if W.owns(node, name, fence) then
    W.call('SREM', W.key('hosted', node), name)
    W.forget_scene(name)
  end
end

-- A node resends a batch until it gets an answer. So the latest batch may arrive again, and an
-- older one may arrive late.
function member.post(node)
  local key, batch, answers = W.key('node', node), W.take_number(), {}
  if batch <= W.number(key, 'batch') then
    return cmsgpack.unpack(W.call('HGET', key, 'answers'))
  end
  for kind in W.take do
    handlers[kind](node, answers)
  end
  W.call('HSET', key, 'batch', batch, 'answers', cmsgpack.pack(answers))
  return answers
end
