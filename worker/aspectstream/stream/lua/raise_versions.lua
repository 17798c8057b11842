-- These versions have been published, so a restored ledger goes on above them.
if not (is_usable() and admit()) then
  return false
end

for window, version in pairs(argument.versions) do
  local numbers, cell = find_cell(window)
  numbers[cell + VERSION] = math.max(numbers[cell + VERSION], version + 1)
end
save_rows()
for window in pairs(argument.versions) do
  redis.call('SADD', key('changed'), window)
end
return true
