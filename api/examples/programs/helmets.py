# The tutorial's shop, once its supplier takes a week and sells only boxes of six.
#   mdpd solve helmets.py --discount 0.998
customers = parameter(6)
shelf = parameter(50)
box = parameter(6)

stock = state(range(shelf + 1))

order = decision(range(0, shelf - stock + 1, box))
cost(22 * order + (60 if order > 0 else 0))

demand = poisson(customers)
sold = min(stock, demand)
reward(40 * sold - 5 * (demand - sold) - 0.8 * (stock - sold))

stock = stock - sold + order
