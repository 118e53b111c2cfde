"""Kill the daemon again and again while jobs arrive and run, then check all that it accepted."""

import argparse
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

from job_load import Ledger, report_figures

from harness import Daemon
from stores import PostgresStore, SqliteStore

CLIENTS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    store = PostgresStore() if arguments.postgres else SqliteStore()
    flags = ("--workers", 2, "--job-lease", 1)
    ledger, numbers, probability = Ledger(states=500), itertools.count(), random.Random(0)

    def client(daemon: Daemon, number: int) -> int:
        """Submit until the daemon is gone, and give the job whose outcome is unknown."""
        while ledger.submit(daemon, number):
            number = next(numbers)
            time.sleep(0.02)
        return number

    unknown = list(itertools.islice(numbers, CLIENTS))
    for _ in range(arguments.rounds):
        with Daemon(*flags, **store.variables) as daemon, ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(client, daemon, number) for number in unknown]
            time.sleep(probability.uniform(0.05, 0.4))
            daemon.kill()
            unknown = [each.result() for each in clients]
    with Daemon(*flags, **store.variables) as daemon:
        unanswered = sum(not ledger.submit(daemon, number) for number in unknown)
        figures = ledger.audit(daemon) | {"wrong refusals": unanswered}
    if not arguments.postgres:
        figures["wrong file structure"] = int(store.execute_sql("PRAGMA integrity_check") != "ok")
    store.remove()
    report_figures({"kills": arguments.rounds} | figures, needed=("jobs run again",))


if __name__ == "__main__":
    main()
