"""Three daemons on one PostgreSQL finish 500 jobs, while one is killed, one is paused past its
lease and the database crashes. Each job must end once, with the right solution."""

import contextlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from job_load import Ledger, report_figures

from harness import Daemon, wait_until
from stores import PostgresServer, PostgresStore

JOBS = 500
LEASE = 2
CLIENTS = 8

# The database itself counts the writes that give a job an end, or change one that has ended.
COUNT_ENDINGS = """
CREATE TABLE endings (job TEXT);
CREATE FUNCTION note_ending() RETURNS TRIGGER LANGUAGE plpgsql AS
    'BEGIN INSERT INTO endings VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER note_ending AFTER UPDATE ON mdpd_jobs FOR EACH ROW
    WHEN (NEW.finished_at IS NOT NULL OR OLD.finished_at IS NOT NULL)
    EXECUTE FUNCTION note_ending();
"""
NOT_ENDED_ONCE = (
    "SELECT COUNT(*) FROM mdpd_jobs WHERE (SELECT COUNT(*) FROM endings WHERE job = id) <> 1"
)


def submit_with_failover(ledger: Ledger, daemons: list[Daemon], number: int) -> None:
    """As through a load balancer: to each daemon in turn, and to the next if it fails."""
    turn = number % len(daemons)
    order = daemons[turn:] + daemons[:turn]
    wait_until(lambda: any(ledger.submit(daemon, number) for daemon in order))


def main() -> None:
    server = PostgresServer(durable=True)
    store, ledger = PostgresStore(server.url), Ledger(states=2000)

    def await_finished_jobs(count: int) -> None:
        wait_until(lambda: int(store.execute_sql("SELECT COUNT(*) FROM endings")) >= count)

    def count_revoked() -> int:
        return int(store.execute_sql("SELECT SUM(interruptions) FROM mdpd_jobs"))

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as pool:
        flags = ("--workers", 2, "--job-lease", LEASE)
        daemons = [stack.enter_context(Daemon(*flags, **store.variables)) for _ in range(3)]
        killed, paused, steady = daemons
        store.execute_sql(COUNT_ENDINGS)
        submissions = [
            pool.submit(submit_with_failover, ledger, daemons, number) for number in range(JOBS)
        ]
        await_finished_jobs(10)
        server.crash()
        time.sleep(1)
        server.start()
        await_finished_jobs(50)
        before = count_revoked()
        killed.kill()
        wait_until(lambda: count_revoked() > before, "a job of the killed daemon to be taken over")
        time.sleep(0.5)
        from_killed = count_revoked() - before
        paused.process.send_signal(signal.SIGSTOP)
        time.sleep(3 * LEASE)
        paused.process.send_signal(signal.SIGCONT)
        for submission in submissions:
            submission.result()
        figures = ledger.audit(steady) | {
            "taken from the killed": from_killed,
            "taken from the paused": count_revoked() - before - from_killed,
            "wrong count of endings": int(store.execute_sql(NOT_ENDED_ONCE)),
        }
    report_figures(figures, needed=("taken from the paused", "taken from the killed"))


if __name__ == "__main__":
    main()
