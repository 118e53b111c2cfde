// The parts of the API's responses that the page reads. /openapi.json describes them in full.

/** Debian's Chart.js, which index.html loads as a classic script. */
declare const Chart: typeof import("chart.js").Chart;

type Solution = import("./client/solution.js").Solution;
type Source = import("./client/source.js").Source;
type Call = import("./client/api.js").Call;
type Comparison = import("./results/compare.js").Comparison;

type Name = string | number;
type Fields = Record<string, unknown>;
type Criterion = "discounted" | "total" | "finite" | "average";

interface TraceEntry {
  iteration: number;
  residual: number | null;
  error_bound: number | null;
}

interface Summary {
  reorder_point?: number | null;
  order_up_to?: number | null;
  bound_binding?: boolean;
  reorder_point_by_period?: (number | null)[];
  order_up_to_by_period?: (number | null)[];
}

interface SolveResponse {
  status: string;
  criterion: Criterion;
  discount?: number;
  method: string;
  iterations: number;
  residual: number | null;
  error_bound: number | null;
  states?: Name[];
  actions: Name[];
  policy: (Name | null)[];
  value: number[];
  gain?: number[];
  policy_by_period?: (Name | null)[][];
  value_by_period?: number[][];
  q?: (number | null)[][];
  summary?: Summary;
  trace?: TraceEntry[];
  model: {
    states: number;
    actions: number;
    transitions: number;
    index_base: number;
    objective: "max" | "min";
    stages?: number;
  };
  timing: { solve: number };
}

interface Returns {
  name: string;
  mean: number;
  std_error: number;
  expected: number;
  difference: number;
  difference_std_error: number;
}

interface LocatedError {
  code: string;
  detail: string;
  pointer?: string;
  line?: number;
  column?: number;
  state?: Name;
  action?: Name;
}

interface ProblemDetails extends LocatedError {
  title: string;
  errors?: LocatedError[];
  error_count?: number;
  partial?: SolveResponse;
}

interface Job {
  id: string;
  state: string;
  task: string;
  created_at: string;
  progress: TraceEntry | null;
  code: string | null;
}

interface Schema {
  $ref?: string;
  title?: string;
  description?: string;
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  examples?: unknown[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}
