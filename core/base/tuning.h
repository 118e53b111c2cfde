/* The solvers' tuning constants, each with its unit and reason. They trade time against memory or
 * against other time. No error bound depends on them. */
#pragma once

/* ---- Parallel loops and polling. One unit of work is one array element read or written. ---- */
constexpr int MAX_PARALLEL_BLOCKS = 64;    /* blocks: enough to balance the load on many cores */
constexpr int MIN_BLOCK_WORK = 24000;      /* work: several microseconds, the cost of a handoff */
constexpr int POLL_OVERHEAD_WORK = 500;    /* work charged for a poll, so that short loops count */
constexpr int CLOCK_INTERVAL_WORK = 20000; /* work between clock reads, to amortize them */

/* ---- Building models ---- */
constexpr int BUILD_BLOCK_WORK = 1 << 14; /* rows plus nonzeros: amortizes finding a block's rows */
constexpr int BUILD_POLL_INTERVAL = 4096; /* elements of a serial loop: some microseconds */
constexpr int WRITER_POLL_INTERVAL = 1 << 16;  /* pairs plus nonzeros: under a millisecond */
constexpr int MIN_SERIAL_ROW_LENGTH = 1 << 16; /* nonzeros: sorting must poll for cancellation */
constexpr int MAX_INLINE_COMPARE_LENGTH = 6;   /* nonzeros: memcmp is faster on longer rows */
constexpr int MAX_ROW_HASH_PROBES = 64;        /* probes: colliding rows are then stored twice */
constexpr int ROW_HASH_PREFETCH_PAIRS = 32;    /* pairs ahead: covers one memory latency */
constexpr int MIN_PROBED_BYTES = 1 << 24;      /* bytes: a smaller template fails quickly anyway */

/* ---- Sampling ---- */
constexpr int CHECKPOINT_STRIDE = 8;         /* probabilities: one cache line */
constexpr int MAX_LINEAR_SEARCH_LENGTH = 12; /* nonzeros: binary search is faster on longer rows */
constexpr int MAX_SAMPLE_BATCH = 128;        /* transitions whose cache misses overlap */
constexpr int MIN_PIPELINED_SAMPLE_NONZEROS = 1 << 15; /* a smaller model fits the CPU cache */
constexpr int BATCH_EPISODES = 1 << 14;   /* episodes in memory at once: 128 parallel blocks */
constexpr int BATCH_POLL_STEPS = 1 << 19; /* steps over a batch: a few milliseconds */
constexpr int SAMPLING_POLL_INTERVAL = 1 << 14; /* steps or nonzeros: under a millisecond */

/* ---- Bellman backup ---- */
constexpr int LONG_ROW_LENGTH = 16;        /* nonzeros from which the SIMD kernel is faster */
constexpr int BACKUP_CHUNK_STATES = 128;   /* states whose rows stay in the L1 cache together */
constexpr int BACKUP_PREFETCH_STATES = 4;  /* states ahead: covers one memory latency */
constexpr int MIN_ELIMINATION_STATES = 32; /* states: action elimination has a fixed cost */
constexpr int MIN_ELIMINATION_STATE_NONZEROS = 16; /* per state: below, a bound saves no time */
constexpr int MIN_ELIMINATION_ROW_NONZEROS = 48;   /* per pair: the same for a bound by pair */

constexpr int ELIMINATION_BLOCKS = 128; /* blocks of states: about the resolution of a banded row */

/* ---- Policy matrix cache ---- */
constexpr int MIN_CACHED_NONZEROS = 50000; /* in the model: a smaller one fits the CPU cache */
constexpr int MAX_CACHED_ROW_LENGTH = 64;  /* mean nonzeros: longer rows fill their cache lines */
constexpr int CACHE_SPARE_DIVISOR = 8;     /* 1/8 spare capacity absorbs late policy changes */
constexpr int CACHE_PREFETCH_ROWS = 16;    /* rows ahead: covers one memory latency */

/* ---- Iterative linear solvers ---- */
constexpr int MIN_ITERATIVE_SIZE = 48;           /* unknowns: a smaller system is faster by LU */
constexpr int MIN_PARALLEL_NONZEROS = 50000;     /* nonzeros from which products use other cores */
constexpr int SERIAL_BREAK_EVEN_PRODUCTS = 50;   /* products that cost one solve by components */
constexpr int PARALLEL_BREAK_EVEN_PRODUCTS = 80; /* the same when products run in parallel */
constexpr int MAX_PREDICTED_SWEEPS = 30; /* sweeps still needed: beyond it BiCGSTAB is faster */
constexpr int SWEEP_RATE_WINDOW = 4;     /* sweeps: smooths the estimate of the convergence rate */
constexpr int KRYLOV_RATE_WINDOW = 5;    /* iterations: the same for BiCGSTAB */
constexpr int KRYLOV_RESTART_ITERATIONS = 300; /* iterations: limits the residual's drift */
constexpr int MAX_FAILED_RESTARTS = 6;      /* consecutive restarts without progress: stagnation */
constexpr int MAX_ILU_ROW_LENGTH = 400;     /* nonzeros: elimination is quadratic in the length */
constexpr double ILU_RELAXATION = 0.9;      /* fraction of dropped fill moved to the pivot */
constexpr double MIN_ILU_PIVOT_RATIO = 0.7; /* of the unmodified pivot: less is unstable */

constexpr double MIN_CACHED_COMPONENT_FRACTION =
    0.99;                                       /* of states: the rest has no preconditioner */
constexpr double MAX_STALE_ROW_FRACTION = 0.03; /* of rows: with more, a new ILU is faster */

/* ---- Factorizations. They cannot be interrupted, so each must take under a second. ---- */
constexpr int ALWAYS_DENSE_SIZE = 24;         /* unknowns: below any sparse method's overhead */
constexpr int MAX_DENSE_SIZE = 2000;          /* unknowns: about 0.15 s in LAPACK */
constexpr int DENSE_FLOPS_PER_NONZERO = 2000; /* size^3 / nonzeros at which dense LU breaks even */
constexpr int KRYLOV_ITERATIONS_BEFORE_LU = 40; /* iterations: most systems need no more */
constexpr int LU_FLOPS_PER_NONZERO = 6;         /* KLU's flops in the time of one such iteration */
constexpr int MAX_LU_BANDWIDTH = 1500;          /* states: wider matrices fill in almost fully */
constexpr int MAX_LU_NONZEROS = 6000000;        /* nonzeros: limits the symbolic analysis */
constexpr double MAX_LU_FLOPS = 1e9;            /* flops: about 0.5 s in KLU */
constexpr int MAX_LP_BANDWIDTH = 2000;          /* states: limits CLP's basis factorization */

/* ---- Methods ---- */
constexpr int ROWLESS_ROUNDING_FACTOR = 64;  /* a value's roundings: its terms may be larger */
constexpr int MAX_REFINEMENT_ROUNDS = 40;    /* corrections: each at least halves the residual */
constexpr int MODIFIED_POLICY_SWEEPS = 20;   /* sweeps per backup: the usual order of the method */
constexpr double APERIODICITY_WEIGHT = 0.75; /* weight of the new iterate: below 1 damps cycles */
constexpr double MAX_FORCING_TERM = 0.1; /* fraction of its residual that an evaluation leaves */
constexpr int MAX_FORCING_STALL_ITERATIONS =
    32; /* without progress: the forcing term is too large */
constexpr double MIN_TOLERANCE_STEP =
    100;                             /* ratio to the final one: less is not worth an iteration */
constexpr int MAX_EXTRA_BACKUPS = 8; /* per evaluation: more only repeat its work */
constexpr double EXTRA_BACKUP_WORK_FRACTION = 0.3; /* of an evaluation: the most they may cost */
constexpr int EXTRA_BACKUP_CHANGE_DIVISOR = 32;    /* fall in policy changes at which they stop */
constexpr int MAX_SWEEPS_PER_HALVING = 200;      /* sweeps: if slower, policy iteration is faster */
constexpr int MAX_UNPROVABLE_ITERATIONS = 10000; /* when rounding alone exceeds the tolerance */
constexpr int TIE_ROUNDING_FACTOR = 32;          /* rounding bounds: a larger action gap is real */

/* ---- Local accuracy ---- */
constexpr int MAX_IGNORED_CANCELLATION = 64; /* largest value / value: the tie window covers it */
constexpr int MAX_MAGNITUDE_SWEEPS = 64; /* sweeps: each follows a cancellation at least one step */
constexpr double MAGNITUDE_BAND_RATIO = 0x1p20; /* of magnitudes that one linear solve resolves */
constexpr double MAX_FINAL_CORRECTION =
    0x1p-10;                          /* of a band's smallest magnitude: its error is negligible */
constexpr int MAX_LOCAL_ROUNDS = 200; /* corrections: two for each band that doubles can hold */

/* ---- Propagation of policy changes ---- */
constexpr double FEW_POLICY_CHANGES = 0.05; /* of states: a worklist is cheaper than a backup */
constexpr int FRONT_RESIDUAL_RATIO = 16;    /* largest residual / one that is not worth following */
constexpr int PROPAGATION_WORK_DIVISOR =
    5; /* an evaluation's work / the worklist's, which is serial */
constexpr int MIN_PROPAGATION_STATES = 400; /* states: smaller models are solved at once anyway */
constexpr int MAX_PROPAGATION_STATE_NONZEROS = 128; /* per state: the cost is quadratic in it */
constexpr int DIAMETER_PROBE_STATES = 2000;         /* states visited by one breadth-first probe */
constexpr int MIN_DIAMETER_LEVELS = 10;             /* levels in a probe: fewer means fast mixing */

/* ---- Undiscounted criteria ---- */
constexpr int SPLIT_NONZERO_RATIO = 3; /* transitions per stored number: above, rows stay shared */
constexpr int MIN_ELIMINATION_OPERATIONS = 1 << 18; /* operations: as cheap as a Krylov solve */
constexpr int ELIMINATION_NONZERO_OPERATIONS = 32;  /* per nonzero: some Krylov iterations */
constexpr int ELIMINATION_ENTRY_OPERATIONS = 4;     /* operations that an entry of L costs */
constexpr double MAX_ELIMINATION_FLOPS = 3e10;      /* flops: a map of a million states */
constexpr double KRYLOV_RELATIVE_TOLERANCE = 1e-12; /* of one correction: near what doubles reach */
constexpr double STEP_COUNT_TOLERANCE = 1e-8;       /* steps: refinement corrects the rest */
constexpr double ROUGH_TOLERANCE = 0.01;            /* of a sum whose magnitude alone matters */
constexpr double MAX_CORRECTION_TOLERANCE = 1e-3;   /* of one correction: each gains three digits */
constexpr double PROOF_RELATIVE_ERROR = 5e-11; /* relative error: far below the default tolerance */
constexpr double PLATEAU_SLACK_RATIO = 16; /* slacks: above what a stable policy leaves per step */
constexpr double MAX_PLATEAU_ERROR_RATIO = 16; /* affordable errors: still below the tolerance */
constexpr int COMPONENT_PREFETCH_STATES = 6;   /* states ahead: covers one memory latency */
constexpr double TIED_POLICY_RELATIVE_DEFICIT = 1e-12; /* of the value: slack for a longer route */
constexpr int MIN_WIDE_STATE_NONZEROS = 64; /* per state: backups then beat the decomposition */
constexpr int MAX_WIDE_ITERATIONS = 40;     /* iterations: about the cost of the decomposition */
constexpr int MAX_KRYLOV_ROUNDS = 4;        /* corrections: more means values of many magnitudes */
constexpr int MAX_REFINEMENT_STALLS = 3;    /* corrections that do not halve the residual */
constexpr int MAX_INACCURATE_EVALUATIONS = 8;  /* evaluations: more means doubles do not suffice */
constexpr int SWEEPS_PER_ELIMINATION = 3;      /* sweeps that cost about one factorization */
constexpr int SWEEPS_PER_KRYLOV_SOLVE = 6;     /* the same for an iterative evaluation */
constexpr double MAX_THRESHOLD_MARGINS = 1e3;  /* margins: a cycle beyond it is not just rounding */
constexpr int FOLLOWER_THRESHOLD_DIVISOR = 8;  /* takes up switches that would soon be due */
constexpr int MAX_PROOF_ITERATIONS = 300;      /* iterations: they start near the optimum */
constexpr int REFERENCE_WALK_STEPS = 2;        /* per state: enough to follow a drift */
constexpr double MAX_UNCOMPARED_STEPS = 1e4;   /* steps: no faster tied policy is sought below */
constexpr double MAX_STEP_RATIO = 100;         /* how much slower the first tied actions may be */
constexpr int MAX_TIE_KRYLOV_ITERATIONS = 200; /* iterations: a slower tied policy is rejected */
constexpr double MAX_TIED_GAIN_ERROR = 1e-12;  /* reward units: rounding of a tied policy's gain */
constexpr int HANDOVER_ROUNDING_FACTOR = 100; /* rounding bounds: a smaller residual may be noise */
constexpr double MAX_BIAS_RATIO = 1e11;       /* bias / reward: errors then exceed action gaps */
constexpr double MAX_RESIDUAL_RATIO = 1e-3;   /* residual / reward of a reliable evaluation */
