# Pumps wear out and share a store of spare rotors. An order of spares may take several weeks.
#   mdpd solve maintenance.py --discount 0.99
pump_count = parameter(3)
failure_risk = parameter([0.01, 0.04, 0.12, 0.3])  # in one week, by level of wear
max_spares = parameter(3)
failed = len(failure_risk)

wear = [state(range(failed + 1)) for _ in range(pump_count)]
spares = state(range(max_spares + 1))
is_ordered = state([False, True])

replace = [decision([False, True]) for _ in range(pump_count)]
require(sum(replace) <= spares)
spares -= sum(replace)
order = decision([False] if is_ordered else [False, True])
cost(25 * order + spares)

for i in range(pump_count):
    if replace[i]:
        cost(60 if wear[i] == failed else 20)
        wear[i] = 0
    if wear[i] == failed:
        cost(40)
        measure("downtime", 1)
    elif bernoulli(failure_risk[wear[i]]):
        wear[i] = failed
    elif wear[i] < failed - 1 and bernoulli(0.2):
        wear[i] += 1

is_ordered = is_ordered or order
if is_ordered and bernoulli(0.5):
    spares, is_ordered = max_spares, False
