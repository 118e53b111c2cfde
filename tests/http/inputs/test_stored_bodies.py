"""A model or a queued job from a format 1 store is read as release 1.0 read it."""

from forms import CSV
from stores import SqliteStore, StoreTest, await_result, on_both_stores

BODY = (
    "x,go,x,1,99\n"
    "state,action,next,probability,reward,note\n"
    'worn,go,Worn,1,1,12" pipe\n'
    "Worn,go,worn\u00a0,1,2,\n"
    "worn\u00a0,go,*,1,3,\n"
    "*,go,worn,1,50,\n"
).encode()
OPTIONS = b"terminal_states\x00*\x00"
MODEL_ID = "1" * 64
JOB_ID = "2" * 32


@on_both_stores
class FormatOne(StoreTest):
    def insert(self, table: str, **columns) -> None:
        blob = "X'{}'" if self.kind is SqliteStore else "decode('{}', 'hex')"
        values = [
            blob.format(v.hex()) if isinstance(v, bytes) else repr(v) for v in columns.values()
        ]
        self.store.execute_sql(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(values)})"
        )

    def test_a_body_that_is_now_ambiguous_still_opens(self):
        self.store.restore_sample()
        request = {"created_at": 1, "format": "csv", "gzip": 0, "bytes": len(BODY)}
        self.insert("mdpd_models", id=MODEL_ID, options=OPTIONS, summary=b"{}", **request)
        job_options = OPTIONS + b"discount\x000.5\x00"
        self.insert(
            "mdpd_jobs", id=JOB_ID, task="solve", state="queued", options=job_options, **request
        )
        for owner in MODEL_ID, JOB_ID:
            self.insert("mdpd_chunks", owner=owner, part="request", start=0, data=BODY)
        daemon = self.start()
        solved = daemon.post("/v1/solve", {"model_id": MODEL_ID, "discount": 0.5}).json
        for result in solved, await_result(daemon, JOB_ID):
            self.assertEqual(result["states"], ["worn", "Worn", "worn\u00a0", "*"])
            self.assertEqual([round(value, 9) for value in result["value"]], [2.75, 3.5, 3, 0])
        self.assertEqual(daemon.post("/v1/models", BODY, CSV).json["code"], "ambiguous_input")
