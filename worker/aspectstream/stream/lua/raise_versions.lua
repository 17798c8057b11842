-- These versions have been published, so a restored ledger goes on above them.
for window, version in pairs(argument) do
  local numbers, cell = find_cell(window)
  numbers[cell + VERSION] = math.max(numbers[cell + VERSION], version + 1)
end
save_rows()
for window in pairs(argument) do
  redis.call('SADD', key('changed'), window)
end
