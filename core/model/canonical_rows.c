/* Validates each row and canonicalizes it in place: successors ascending and distinct,
 * probabilities positive and summing to 1, and episode-ending entries moved to `done`. */
#include "core/model/builder.h"
#include "core/sparse/csr.h"

#include <string.h>

static constexpr double ROW_SUM_TOLERANCE = 1e-6;
static constexpr double MIN_REPORTED_SUM_ERROR = 1e-12;

typedef struct {
    int32_t *next;
    double *probability;
    int32_t length;
    double done;
} Row;

typedef struct {
    bool valid, ascending, positive;
    double total;
} RowProperties;

/* DBL_EPSILON admits a sum such as 0.999999, whose binary error is slightly above 1e-6. */
bool mdp_sums_to_one(double total) {
    return fabs(total - 1) <= ROW_SUM_TOLERANCE + DBL_EPSILON;
}

static void swap_entries(Row *row, int64_t i, int64_t j) {
    int32_t next = row->next[i];
    double probability = row->probability[i];
    row->next[i] = row->next[j];
    row->probability[i] = row->probability[j];
    row->next[j] = next;
    row->probability[j] = probability;
}

static void sift_down(Row *row, int64_t parent, int64_t count) {
    for (int64_t child = 2 * parent + 1; child < count; child = 2 * parent + 1) {
        child += child + 1 < count && row->next[child + 1] > row->next[child];
        if (row->next[parent] >= row->next[child]) {
            return;
        }
        swap_entries(row, parent, child);
        parent = child;
    }
}

/* Sorts in place, by heapsort if the row is long enough to need polling for cancellation. */
static mdp_code sort_entries(const mdp_context *context, Row *row) {
    if (row->length < MIN_SERIAL_ROW_LENGTH) {
        row_sort(row->next, row->probability, row->length);
        return MDP_OK;
    }
    bool stopped = false;
    for (int32_t parent = row->length / 2; !stopped && parent-- > 0;) {
        sift_down(row, parent, row->length);
        stopped = poll_should_stop(context, parent, 0);
    }
    for (int32_t last = row->length - 1; !stopped && last > 0; last--) {
        swap_entries(row, 0, last);
        sift_down(row, 0, last);
        stopped = poll_should_stop(context, last, 0);
    }
    return stopped ? MDP_STOPPED : MDP_OK;
}

/* Divides by `total`, merges adjacent entries with the same successor, and drops zeros. */
static void merge_entries(Row *row, double total) {
    int32_t length = 0;
    for (int32_t i = 0; i < row->length;) {
        int32_t next = row->next[i];
        CompensatedSum sum = {row->probability[i++], 0};
        while (i < row->length && row->next[i] == next) {
            compensated_sum_add(&sum, row->probability[i++]);
        }
        row->next[length] = next;
        row->probability[length] = (sum.high + sum.low) / total;
        length += row->probability[length] > 0;
    }
    row->length = length;
    row->done /= total;
}

static void move_done_entries(Row *row, const bool *is_done) {
    CompensatedSum done = {row->done, 0};
    for (int32_t i = 0; i < row->length; i++) {
        if (is_done[i]) {
            compensated_sum_add(&done, row->probability[i]);
            row->probability[i] = 0;
        }
    }
    row->done = done.high + done.low;
}

static uint64_t hash_entry(double probability, int32_t next) {
    uint64_t bits = 0;
    memcpy(&bits, &probability, sizeof bits);
    uint64_t multiplier = ((uint64_t)next + 2) * 0xD6E8FEB86659FD93U;
    __uint128_t product = (__uint128_t)(bits ^ 0x9E3779B97F4A7C15U) * multiplier;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_row(const Row *row) {
    uint64_t hash = row->done > 0 ? hash_entry(row->done, MDP_END) : 0;
    for (int32_t i = 0; i < row->length; i++) {
        hash += hash_entry(row->probability[i], row->next[i]);
    }
    return (uint32_t)((hash * 0x9E3779B97F4A7C15U) >> 34);
}

/* A NaN or infinite entry makes the total non-finite. */
static RowProperties inspect_row(const mdp_model_data *data, const Row *row) {
    bool valid = row->done >= 0;
    bool ascending = true;
    bool positive = true;
    int32_t previous = -1;
    CompensatedSum sum = {row->done, 0};
    for (int32_t i = 0; i < row->length; i++) {
        valid &= row->probability[i] >= 0;
        valid &= (uint32_t)row->next[i] < (uint32_t)data->states;
        positive &= row->probability[i] > 0;
        ascending &= row->next[i] > previous;
        previous = row->next[i];
        compensated_sum_add(&sum, row->probability[i]);
    }
    double total = sum.high + sum.low;
    valid &= data->normalize ? total > 0 && isfinite(total) : mdp_sums_to_one(total);
    return (RowProperties){valid, ascending, positive, total};
}

/* Validates, canonicalizes and hashes a row. Only a serial row can be cancelled. */
static mdp_code process_row(const Builder *builder, int32_t index) {
    const mdp_model_data *data = builder->data;
    int32_t start = data->row_start[index];
    Row row = {data->next + start, data->probability + start, data->row_start[index + 1] - start,
               get_done_probability(data->done, index)};
    RowProperties properties = inspect_row(data, &row);
    /* Errors refer to input entry indices, so an invalid row is left unchanged. */
    if (!properties.valid || (builder->row_reward && isnan(builder->row_reward[index]))) {
        builder->row_info[index].length = properties.valid ? 0 : INVALID_ROW;
        return MDP_OK;
    }
    if (data->outcome_done) {
        move_done_entries(&row, data->outcome_done + start);
    }
    RETURN_IF_ERROR(properties.ascending ? MDP_OK : sort_entries(builder->context, &row));
    double sum_error = fabs(properties.total - 1);
    bool rescale = sum_error > DBL_EPSILON; /* rescaling cannot reduce an error of one ulp */
    if (rescale || data->outcome_done || !properties.ascending || !properties.positive) {
        merge_entries(&row, rescale ? properties.total : 1);
    }
    builder->row_info[index] =
        (RowInfo){row.length, hash_row(&row), true, sum_error > MIN_REPORTED_SUM_ERROR};
    if (data->done) {
        data->done[index] = row.done;
    }
    return MDP_OK;
}

/* Only the calling thread may poll for cancellation, so it processes the longest rows. */
static bool is_serial_row(const mdp_model_data *data, int32_t row) {
    return data->row_start[row + 1] - data->row_start[row] >= MIN_SERIAL_ROW_LENGTH;
}

static void process_row_range(Builder *builder, int32_t first, int32_t end) {
    for (int32_t row = first; row < end; row++) {
        if (builder->row_info[row].used && !is_serial_row(builder->data, row)) {
            process_row(builder, row);
        }
    }
}

mdp_code builder_canonicalize_rows(Builder *builder) {
    mdp_model_data *data = builder->data;
    size_t rows = (size_t)data->rows;
    if (data->outcome_done && !data->done) {
        data->done = mdp_allocate(builder->context, rows, sizeof(double));
        if (!data->done) {
            return MDP_OUT_OF_MEMORY;
        }
        memset(data->done, 0, rows * sizeof(double));
    }
    builder->row_info[rows].hash = hash_row(&(Row){.done = 1});
    for (int32_t row = 0; row < data->rows; row++) {
        if (is_serial_row(data, row) && builder->row_info[row].used) {
            RETURN_IF_ERROR(process_row(builder, row));
            RETURN_IF_ERROR(check_cancellation(builder->context, 0));
        }
    }
    return builder_for_each_row(builder, process_row_range);
}
