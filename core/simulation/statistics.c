#include "core/simulation/statistics.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"
#include "core/simulation/rng.h"

static const double QUANTILE_LEVELS[MDP_QUANTILES] = {0.05, 0.25, 0.5, 0.75, 0.95};

static long double get_difference(const double *sample, const double *baseline, size_t i) {
    return baseline ? (long double)sample[i] - baseline[i] : sample[i];
}

/* Squares of doubles cannot overflow a long double. Sums are shifted by the first element, so that
 * a constant sample has an exact mean and zero variance. */
Estimate estimate_mean(const double *sample, const double *baseline, size_t count) {
    long double first = get_difference(sample, baseline, 0);
    long double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += get_difference(sample, baseline, i) - first;
    }
    long double mean = first + sum / (long double)count;
    long double squares = 0;
    for (size_t i = 0; i < count; i++) {
        long double deviation = get_difference(sample, baseline, i) - mean;
        squares += deviation * deviation;
    }
    long double denominator = (long double)count * (long double)(count - 1);
    return (Estimate){(double)mean, count > 1 ? (double)sqrtl(squares / denominator) : NAN};
}

/* Moves the elements of [begin, end) below `limit` to the front, and returns the index after them.
 */
static size_t partition(double *sample, size_t begin, size_t end, double limit) {
    size_t boundary = begin;
    for (size_t i = begin; i < end; i++) {
        double element = sample[i];
        sample[i] = sample[boundary];
        sample[boundary] = element;
        boundary += element < limit;
    }
    return boundary;
}

/* Quickselect on [begin, end): partitions the elements around the one of rank `rank`. */
static mdp_code select_rank(const mdp_context *context, double *sample, size_t begin, size_t end,
                            size_t rank) {
    Rng rng = {rank};
    while (end - begin > 1) {
        RETURN_IF_ERROR(check_cancellation(context, end - begin));
        double pivot = sample[begin + rng_next_uint64(&rng) % (end - begin)];
        size_t less_end = partition(sample, begin, end, pivot);
        if (rank < less_end) {
            end = less_end;
            continue;
        }
        begin = partition(sample, less_end, end, nextafter(pivot, INFINITY));
        if (rank < begin) {
            break;
        }
    }
    return MDP_OK;
}

mdp_code find_quantiles(const mdp_context *context, double *sample, size_t count,
                        double quantiles[MDP_QUANTILES]) {
    size_t partitioned_end = 0;
    for (int level = 0; level < MDP_QUANTILES; level++) {
        double position = QUANTILE_LEVELS[level] * (double)(count - 1);
        size_t rank = (size_t)position;
        RETURN_IF_ERROR(select_rank(context, sample, partitioned_end, count, rank));
        double next_larger = sample[count - 1];
        for (size_t i = rank + 1; i < count; i++) {
            next_larger = min_double(next_larger, sample[i]);
        }
        long double gap = (long double)next_larger - sample[rank];
        quantiles[level] = (double)(sample[rank] + (position - (double)rank) * gap);
        partitioned_end = rank;
    }
    return MDP_OK;
}
