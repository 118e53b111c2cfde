#include "core/program/stages/timing.h"

#include "core/base/compensated_sum.h"

static const double *get_amounts(const PairTable *pairs, int32_t pair) {
    return pairs->amounts.items + ((size_t)pair * (size_t)pairs->amount_count);
}

static double get_event_rate(const PairTable *pairs, int32_t pair) {
    return get_amounts(pairs, pair)[pairs->amount_count - 1];
}

Timing timing_create(const PairTable *pairs, const mdp_program_options *options) {
    Timing timing = {options->criterion, options->discount, .value_scale = 1};
    if (!pairs->states->plan->ir->info.continuous_time) {
        return timing;
    }
    for (int32_t pair = 0; (size_t)pair < pairs->action.count; pair++) {
        if (pairs->element.items[pair] != MDP_NONE) {
            timing.uniform_rate = fmax(timing.uniform_rate, get_event_rate(pairs, pair));
        }
    }
    timing.uniform_rate = timing.uniform_rate > 0 ? timing.uniform_rate : 1;
    timing.discount_rate = -log(options->discount) + 0;
    timing.discount = timing.uniform_rate / (timing.uniform_rate + timing.discount_rate);
    timing.value_scale = options->criterion == MDP_AVERAGE ? timing.uniform_rate : 1;
    return timing;
}

/* Under MDP_TOTAL, a period that lasts for ever and accrues no reward is the end of the episode. */
PairTiming timing_describe_pair(const Timing *timing, const PairTable *pairs, int32_t pair) {
    int32_t element = pairs->element.items[pair];
    if (timing->uniform_rate == 0 || element == MDP_NONE) {
        return (PairTiming){element, 1, 1};
    }
    double event_rate = get_event_rate(pairs, pair);
    double reward_rate = get_amounts(pairs, pair)[pairs->states->plan->quantity_count];
    if (timing->criterion == MDP_TOTAL && event_rate == 0 && reward_rate == 0) {
        return (PairTiming){MDP_NONE, 1, 1};
    }
    double weight = timing->discount == 0 ? 1
                                          : (event_rate + timing->discount_rate) /
                                                (timing->uniform_rate + timing->discount_rate);
    return (PairTiming){element, event_rate / timing->uniform_rate, weight};
}

double timing_compute_amount(const Timing *timing, const PairTable *pairs, const LayerGraph *graph,
                             int32_t pair, int32_t quantity) {
    size_t quantity_count = (size_t)graph->plan->quantity_count;
    PairTiming own = timing_describe_pair(timing, pairs, pair);
    double immediate = get_amounts(pairs, pair)[quantity];
    if (own.element == MDP_NONE || !graph->expectations || immediate == -INFINITY) {
        return timing->value_scale * immediate;
    }
    double later =
        graph->expectations[((size_t)own.element * (quantity_count + 1)) + (size_t)quantity];
    if (timing->uniform_rate == 0) {
        return flush_rounding_error(immediate + later, fabs(immediate));
    }
    double rate = get_amounts(pairs, pair)[quantity_count + (size_t)quantity];
    if (rate == -INFINITY || later == -INFINITY) {
        return -INFINITY;
    }
    double accrued = rate / (timing->uniform_rate + timing->discount_rate);
    double at_event = timing->discount * own.event_share * later;
    return timing->value_scale * flush_rounding_error((own.weight * immediate) + accrued + at_event,
                                                      fabs(accrued) + fabs(at_event));
}
