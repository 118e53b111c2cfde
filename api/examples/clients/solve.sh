#!/bin/sh
# Solves the forest problem with curl. MDPD_URL names another server.
set -eu

curl --silent --show-error --fail-with-body "${MDPD_URL:-http://127.0.0.1:8080}/v1/solve" --data '{
  "P": [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]],
  "R": [[0, 0], [0, 1], [4, 2]],
  "actions": ["wait", "cut"],
  "discount": 0.9,
  "trace_limit": 0
}'
