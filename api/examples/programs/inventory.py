# Two suppliers: a cheap one delivers next week, and an expensive one at once. Unmet demand is lost.
#   mdpd solve inventory.py --criterion average
mean_demand = parameter(4)
capacity = parameter(20)
regular_price = parameter(5)
express_price = parameter(7)
delivery_fee = parameter(6)

stock = state(range(capacity + 1))

express = decision(range(capacity - stock + 1))
regular = decision(range(capacity - stock - express + 1))
cost(express_price * express + regular_price * regular)
cost(delivery_fee * ((express > 0) + (regular > 0)))

demand = poisson(mean_demand)
sold = min(stock + express, demand)
reward(10 * sold)
cost(0.3 * (stock + express - sold))
measure("lost", demand - sold)

stock = stock + express - sold + regular
