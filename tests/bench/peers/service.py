"""What a team would write instead of mdpd: QuantEcon behind FastAPI, with orjson."""

import numpy as np
import orjson
import scipy.sparse as sp
from fastapi import FastAPI, Request, Response
from quantecon.markov import DiscreteDP

app = FastAPI()


@app.post("/v1/solve")
async def solve(request: Request, method: str = "pi", sweeps: int = 20) -> Response:
    body = orjson.loads(await request.body())
    R = np.array(body["R"], float)
    if "P" in body:
        dp = DiscreteDP(R, np.array(body["P"], float), body["discount"])
    else:
        state, action = np.array(body["pair_state"]), np.array(body["pair_action"])
        rows = body["P_data"], body["P_indices"], body["P_indptr"]
        P = sp.csr_matrix(rows, shape=(len(R), state[-1] + 1))
        dp = DiscreteDP(R, P, body["discount"], state, action)
    result = dp.solve(method, epsilon=body["tolerance"], max_iter=10**7, k=sweeps)
    response = {"status": "converged", "policy": result.sigma, "value": result.v}
    text = orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(text, media_type="application/json")
