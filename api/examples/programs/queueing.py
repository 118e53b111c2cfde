# Continuous time. Servers cost money while they run, and take a while to start.
#   mdpd solve queueing.py --criterion average
arrival_rate = parameter(3.0)
service_rate = parameter(1.0)
startup_rate = parameter(2.0)
max_servers = parameter(6)
max_jobs = parameter(40)

jobs = state(range(max_jobs + 1))
running = state(range(max_servers + 1))

target = decision(range(max_servers + 1))
running = min(running, target)
starting = target - running

cost_rate(jobs + 2 * target)
measure_rate("jobs", jobs)
event = next_event(
    ["arrival", "departure", "startup"],
    [arrival_rate, service_rate * min(jobs, running), startup_rate * starting],
)

if event == "departure":
    jobs -= 1
elif event == "startup":
    running += 1
elif jobs < max_jobs:
    jobs += 1
else:
    cost(100)
    measure("rejected", 1)
