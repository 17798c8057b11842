-- Stands before every other script. KEYS[1] is the prefix of one pipeline's keys.
local argument = cmsgpack.unpack(ARGV[1])

local function key(name)
  return KEYS[1] .. name
end

-- One command for many values costs far less than one for each. Returns the replies' lists as one.
local function call_with_all(command, name, values)
  -- Even, so that pairs stay together, and within what `unpack` can take.
  local most, replies = 1000, {}
  for first = 1, #values, most do
    local last = math.min(first + most - 1, #values)
    local reply = redis.call(command, key(name), unpack(values, first, last))
    for at, value in ipairs(type(reply) == 'table' and reply or {}) do
      replies[first + at - 1] = value
    end
  end
  return replies
end

-- Holds back one command's writes, by key, until `flush`.
local function gather(command)
  local waiting = {}
  local function add(name, first, second)
    local values = waiting[name] or {}
    waiting[name] = values
    values[#values + 1] = first
    values[#values + 1] = second
  end
  local function flush()
    for name, values in pairs(waiting) do
      call_with_all(command, name, values)
    end
  end
  return { add = add, flush = flush }
end

local function is_usable()
  local format = redis.call('GET', key('format'))
  return format and cjson.decode(format).state ~= 'damaged'
end

local function close_ledger()
  local format = redis.call('GET', key('format'))
  redis.call('SET', key('format'), (format:gsub('"state":"%a+"', '"state":"damaged"')))
  return false
end

local function count_calls(caller)
  return tonumber(redis.call('HGET', key('calls'), caller) or 0)
end

-- Counts a call, as witness.py describes. False if the ledger is gone, has lost an earlier call,
-- or is not the one that the caller began with.
local function admit()
  if not argument.caller then
    return true
  elseif not is_usable() or count_calls('born') > argument.born then
    return false
  end

  local counted = count_calls(argument.caller)
  if count_calls('born') < argument.born or counted < argument.answered then
    return close_ledger()
  end
  -- A call that stalled may arrive after those that followed its repetition.
  redis.call('HSET', key('calls'), argument.caller, math.max(counted, argument.answered + 1))
  return true
end

-- A row holds all categories of one window, six numbers each: the category's own number, the
-- four totals and the version. Rows this short keep their hash in Redis's compact encoding.
local CELL, VERSION = 6, 5
local rows, category_numbers = {}, {}

local function category_number(name)
  if not category_numbers[name] then
    redis.call('HSETNX', key('categories'), name, redis.call('HLEN', key('categories')))
    category_numbers[name] = tonumber(redis.call('HGET', key('categories'), name))
  end
  return category_numbers[name]
end

-- The numbers of a window's row, and where its category's cell starts in them.
local function find_cell(window)
  local product, category, start, _, minutes = unpack(cjson.decode(window))
  local hash = 'totals:' .. minutes .. (product == cjson.null and '' or ':' .. product)
  local place = start .. hash
  rows[place] = rows[place]
    or { hash, start, cjson.decode(redis.call('HGET', key(hash), start) or '[]') }

  local numbers, own = rows[place][3], category_number(category)
  for at = 1, #numbers, CELL do
    if numbers[at] == own then
      return numbers, at
    end
  end
  for _, number in ipairs({ own, 0, 0, 0, 0, 0 }) do
    table.insert(numbers, number)
  end
  return numbers, #numbers - CELL + 1
end

local function save_rows()
  for _, row in pairs(rows) do
    redis.call('HSET', key(row[1]), row[2], cjson.encode(row[3]))
  end
end

