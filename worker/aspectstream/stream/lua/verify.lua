-- Whether the ledger still holds every call that workers have had an answer to.
if not is_usable() then
  return false
end

local born = count_calls('born')
for _, testimony in ipairs(argument) do
  local seen_born, calls = unpack(testimony)
  if seen_born > born then
    return close_ledger()
  end
  for caller, answered in pairs(seen_born == born and calls or {}) do
    if count_calls(caller) < answered then
      return close_ledger()
    end
  end
end
return true
