#include "core/program/interpreter/pass.h"

#include "core/base/error.h"
#include "core/program/base/limits.h"

constexpr size_t BLOCKS_PER_BATCH = 16;
/* Operations in a block: some tenths of a millisecond, with records that fit the cache. */
constexpr double BLOCK_COST = 400'000;

typedef struct {
    const Pass *pass;
    Worker workers[BLOCKS_PER_BATCH];
} Batch;

mdp_code set_failure(Failure *failure, mdp_code code, Location location, const char *message,
                     double first, double second) {
    *failure = (Failure){code, message,           location,          {first, second},
                         2,    .state = MDP_NONE, .action = MDP_NONE};
    return code;
}

static double get_item_cost(const Pass *pass, int32_t item) {
    return pass->unit_cost * (pass->get_weight ? pass->get_weight(pass->state, item) : 1);
}

static mdp_code check_cost(const Pass *pass, Failure *failure) {
    double total = pass->get_weight ? 0 : pass->unit_cost * pass->item_count;
    for (int32_t item = 0; pass->get_weight && item < pass->item_count; item++) {
        double cost = get_item_cost(pass, item);
        if (cost > MAX_ITEM_COST) {
            return set_failure(failure, MDP_TOO_LARGE, pass->location,
                               "too many operations for one state: {}, and the limit is {}", cost,
                               MAX_ITEM_COST);
        }
        total += cost;
    }
    return total <= MAX_PASS_COST
               ? MDP_OK
               : set_failure(failure, MDP_TOO_LARGE, pass->location,
                             "too many operations to enumerate the model: {}, and the limit is {}",
                             total, MAX_PASS_COST);
}

/* Returns the end of the block that starts at `item`, and adds its cost to `*work`. */
static int32_t find_block_end(const Pass *pass, int32_t item, double *work) {
    double cost = 0;
    if (!pass->get_weight) {
        double count = fmin(ceil(BLOCK_COST / pass->unit_cost), pass->item_count - item);
        *work += count * pass->unit_cost;
        return item + (int32_t)count;
    }
    while (item < pass->item_count && cost < BLOCK_COST) {
        cost += get_item_cost(pass, item++);
    }
    *work += cost;
    return item;
}

static void produce_block(void *argument, size_t block) {
    Batch *batch = argument;
    Worker *worker = &batch->workers[block];
    worker->records.count = 0;
    worker->code = batch->pass->produce(batch->pass->state, worker);
}

static void free_batch(Batch *batch) {
    for (Worker *worker = batch->workers; worker < batch->workers + BLOCKS_PER_BATCH; worker++) {
        mdp_free(worker->records.items);
        mdp_free(worker->numbers.items);
        mdp_free(worker->indices.items);
        workspace_free(&worker->workspaces[0]);
        workspace_free(&worker->workspaces[1]);
        distribution_free(&worker->distribution);
    }
}

mdp_code run_pass(const mdp_context *context, const Pass *pass, Failure *failure) {
    RETURN_IF_ERROR(check_cost(pass, failure));
    [[gnu::cleanup(free_batch)]] Batch batch = {.pass = pass};
    for (int32_t item = 0; item < pass->item_count;) {
        size_t block_count = 0;
        double work = 0;
        for (; block_count < BLOCKS_PER_BATCH && item < pass->item_count; block_count++) {
            Worker *worker = &batch.workers[block_count];
            worker->context = context;
            worker->begin = item;
            worker->end = item = find_block_end(pass, item, &work);
        }
        RETURN_IF_ERROR(check_cancellation(context, (size_t)work));
        mdp_parallel_for(context, block_count, produce_block, &batch);
        for (Worker *worker = batch.workers; worker < batch.workers + block_count; worker++) {
            if (worker->code == MDP_OK && pass->consume) {
                worker->code = pass->consume(pass->state, worker);
            }
            if (worker->code != MDP_OK) {
                *failure = worker->failure;
                return worker->code;
            }
        }
    }
    return MDP_OK;
}
