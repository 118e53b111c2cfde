# A season's stock is sold at a price that may only fall. Interest fades as the season goes on.
#   mdpd solve revenue.py --horizon 12
initial_stock = parameter(60)
prices = parameter([80, 65, 50, 35])
visitors = parameter(30)
salvage_price = parameter(10)

stock = state(range(initial_stock + 1))
last_price = state(prices)
terminal_reward(salvage_price * stock)

price = decision(prices)
require(price <= last_price)

willingness = 50 * (1 - 0.4 * period / horizon)
sold = min(stock, poisson(visitors * exp(-price / willingness)))
reward(price * sold)

stock -= sold
last_price = price
