# A reservoir sells hydropower through the seasons. Its level is continuous, held on a grid.
#   mdpd solve storage.py --discount 0.98
capacity = parameter(100)
grid_points = parameter(41)
mean_inflow = parameter([10, 45, 20, 15])
power_price = parameter([70, 35, 45, 55])
levels = linspace(0, capacity, grid_points)

season = state(range(len(mean_inflow)))
level = state(levels)

release = decision(linspace(0, 50, 21))
require(release <= level)
head = 0.6 + 0.4 * sqrt(level / capacity)
reward(power_price[season] * release * head)

inflow = max(0, normal(mean_inflow[season], 0.3 * mean_inflow[season], 1))
volume = level - release + inflow
measure("spilled", max(0, volume - capacity))

level = stochastic_round(min(volume, capacity), levels)
season = (season + 1) % len(mean_inflow)
