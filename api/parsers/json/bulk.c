/* Two parallel passes. The first counts commas and brackets, which gives the shape and each block's
 * first element. The second parses the elements and checks the brackets between them. */
#include "api/parsers/json/bulk.h"

#include "api/base/decimal.h"
#include "api/parsers/json/number_cache.h"
#include "api/parsers/json/tokens.h"

typedef signed char ByteVector [[gnu::vector_size(16)]];

constexpr int BLOCK_BYTES = 1 << 17;
constexpr int MAX_BATCH_BLOCKS = 128;     /* blocks between cancellation polls */
constexpr int SPARSE_BATCH_BLOCKS = 16;   /* blocks staged at once for a sparse array */
constexpr int MIN_CACHED_ELEMENTS = 2048; /* per block */
constexpr int VECTOR_BYTES = sizeof(ByteVector);
constexpr int STRIDE = 64 * VECTOR_BYTES; /* small enough that no 8-bit counter overflows */

typedef struct {
    size_t commas, opens;
    const char *stop;     /* the first colon or closing brace; the array ends before it */
    size_t first_element; /* a block parses the element after each of its commas */
    bool failed;
} Block;

typedef struct {
    const Scanner *scanner;
    const char *start, *end;
    Block *blocks; /* [block_count + 1] */
    size_t block_count;
    size_t batch_start; /* the first block of the current batch */
    ElementType type;
    Shape shape;
    size_t count;
    double *numbers; /* the destination of element `offset` */
    size_t offset;
    int32_t *integers;
} BulkParser;

/* Counts STRIDE bytes. Returns false without counting if the array may end within them. */
static bool count_stride(const char *at, Block *block) {
    ByteVector commas = {};
    ByteVector opens = {};
    ByteVector stops = {};
    for (int i = 0; i < STRIDE; i += VECTOR_BYTES) {
        ByteVector bytes;
        memcpy(&bytes, at + i, VECTOR_BYTES);
        commas -= bytes == ',';
        opens -= bytes == '[';
        stops |= (bytes == ':') | (bytes == '}');
    }
    uint64_t halves[2];
    memcpy(halves, &stops, sizeof halves);
    if (halves[0] | halves[1]) {
        return false;
    }
    for (int lane = 0; lane < VECTOR_BYTES; lane++) {
        block->commas += (size_t)commas[lane];
        block->opens += (size_t)opens[lane];
    }
    return true;
}

static Block count_delimiters(const char *at, const char *end) {
    Block block = {};
    while (end - at >= STRIDE && count_stride(at, &block)) {
        at += STRIDE;
    }
    for (; at < end && *at != ':' && *at != '}'; at++) {
        block.commas += *at == ',';
        block.opens += *at == '[';
    }
    block.stop = at < end ? at : nullptr;
    return block;
}

static void scan_block(void *argument, size_t index) {
    BulkParser *bulk = argument;
    const char *start = bulk->start + (bulk->batch_start + index) * BLOCK_BYTES;
    bulk->blocks[bulk->batch_start + index] =
        count_delimiters(start, start + min_size(BLOCK_BYTES, (size_t)(bulk->end - start)));
}

/* The batch size doubles, so that a short array does not scan all the text after it. */
static bool scan_blocks(Scanner *scanner, BulkParser *bulk) {
    size_t max_block_count = ((size_t)(bulk->end - bulk->start) + BLOCK_BYTES - 1) / BLOCK_BYTES;
    while (bulk->batch_start < max_block_count) {
        size_t count = min_size(min_size(bulk->batch_start + 1, MAX_BATCH_BLOCKS),
                                max_block_count - bulk->batch_start);
        Block *blocks = mdp_resize(scanner->context, bulk->blocks, bulk->batch_start + count + 1,
                                   sizeof *blocks);
        if (!blocks) {
            return scanner_set_out_of_memory(scanner);
        }
        bulk->blocks = blocks;
        mdp_parallel_for(scanner->context, count, scan_block, bulk);
        for (; count > 0; count--, bulk->batch_start++) {
            if (blocks[bulk->batch_start].stop) {
                bulk->end = blocks[bulk->batch_start].stop;
                return true;
            }
        }
        RETURN_UNLESS(scanner_poll(scanner, 0));
    }
    return true;
}

/* Truncates the scan at the last closing bracket and sets first_element. Returns the number of
 * opening brackets. */
static size_t finish_scan(BulkParser *bulk) {
    const char *last = memrchr(bulk->start, ']', (size_t)(bulk->end - bulk->start));
    if (!last || !bulk->blocks) {
        return 0;
    }
    size_t final = (size_t)(last - bulk->start) / BLOCK_BYTES;
    size_t scanned_bytes = min_size((final + 1) * BLOCK_BYTES, (size_t)(bulk->end - bulk->start));
    Block trailing = count_delimiters(last, bulk->start + scanned_bytes);
    bulk->blocks[final].commas -= trailing.commas;
    bulk->blocks[final].opens -= trailing.opens;
    bulk->block_count = final + 1;
    bulk->end = last + 1;
    size_t array_count = 0;
    bulk->count = 1;
    for (size_t i = 0; i < bulk->block_count; i++) {
        bulk->blocks[i].first_element = i == 0 ? 0 : bulk->count;
        bulk->count += bulk->blocks[i].commas;
        array_count += bulk->blocks[i].opens;
    }
    bulk->blocks[bulk->block_count].first_element = bulk->count;
    return array_count;
}

/* Infers the only rectangular shape consistent with the leading brackets and the counts. */
static bool infer_shape(BulkParser *bulk, size_t array_count) {
    Shape *shape = &bulk->shape;
    for (const char *at = bulk->start; *at == '[' && shape->rank <= MAX_RANK;
         at = skip_whitespace(at + 1)) {
        shape->rank++;
    }
    if (shape->rank == 1) {
        shape->size[0] = bulk->count;
        return true;
    }
    const char *first_end = memchr(bulk->start, ']', (size_t)(bulk->end - bulk->start));
    size_t width = count_delimiters(bulk->start, first_end).commas + 1;
    size_t inner = bulk->count / width;
    if (shape->rank == 2) {
        *shape = (Shape){2, {inner, width}};
    } else if (shape->rank == 3 && array_count > inner + 1) {
        size_t outer = array_count - inner - 1;
        *shape = (Shape){3, {outer, inner / outer, width}};
    }
    return shape->rank <= MAX_RANK && shape_count_elements(*shape) == bulk->count;
}

/* Skips the brackets that must close before, or open at, the row that starts with `element`. */
static const char *skip_brackets(const BulkParser *bulk, const char *at, char bracket,
                                 size_t element) {
    const Shape *shape = &bulk->shape;
    int count = 1;
    if (element == 0 || element == bulk->count) {
        count = shape->rank;
    } else if (shape->rank == 3 && element % (shape->size[1] * shape->size[2]) == 0) {
        count = 2;
    }
    for (; count > 0; count--) {
        at = skip_whitespace(at);
        if (*at++ != bracket) {
            return nullptr;
        }
    }
    return at;
}

static const char *read_element(const BulkParser *bulk, const char *at, size_t element) {
    const Scanner *parent = bulk->scanner;
    double value = 0;
    const char *end = decimal_read(skip_whitespace(at), parent->end, &value);
    bool valid = end && element_is_valid(bulk->type, value);
    if (!end) {
        Scanner scanner =
            scanner_start(parent->context, at, (size_t)(parent->end - at), 1, nullptr);
        Token token;
        valid =
            scanner_read_token(&scanner, &token) && token_to_element(&token, bulk->type, &value);
        end = scanner.at;
        scanner_free(&scanner);
    }
    if (bulk->integers) {
        bulk->integers[element] = valid ? (int32_t)value : 0;
    } else {
        bulk->numbers[element - bulk->offset] = value;
    }
    return valid ? end : nullptr;
}

/* Parses a number directly followed by a comma. Returns the byte after the comma, or nullptr. */
ALWAYS_INLINE const char *read_plain_number(const char *at, const char *text_end, double *value) {
    at = skip_whitespace(at);
    /* A dense array is mostly zeros. */
    const char *end = at + 1;
    if (text_end - at >= 4 && memcmp(at, "0.0,", 4) == 0) {
        end = at + 3;
    } else if (text_end - at < 2 || memcmp(at, "0,", 2) != 0) {
        end = decimal_read(at, text_end, value);
    }
    return end && *end == ',' ? end + 1 : nullptr;
}

/* The hot loops. Each stops at the first element that needs read_element, and advances *element. */
static const char *read_cached_numbers(const BulkParser *bulk, NumberCache *cache, const char *at,
                                       size_t *element, size_t last) {
    const char *text_end = bulk->scanner->end;
    double *first = bulk->numbers + (*element - bulk->offset);
    double *out = first;
    int credit = cache->credit;
    for (double *stop = first + (last - *element);
         out < stop && credit > 0 && text_end - at >= CACHE_KEY_BYTES; out++) {
        CachedNumber *number = number_cache_find_slot(cache, at);
        if (number_cache_matches(number, at)) {
            at += number->length;
            credit++;
        } else {
            double value = 0;
            const char *next = read_plain_number(at, text_end, &value);
            if (!next) {
                break;
            }
            number_cache_store(number, at, (size_t)(next - at), value);
            at = next;
            credit -= 2;
        }
        *out = number->value;
    }
    cache->credit = credit;
    *element += (size_t)(out - first);
    return at;
}

static const char *read_plain_numbers(const BulkParser *bulk, const char *at, size_t *element,
                                      size_t last) {
    const char *text_end = bulk->scanner->end;
    double *first = bulk->numbers + (*element - bulk->offset);
    double *out = first;
    for (double *stop = first + (last - *element); out < stop; out++) {
        double value = 0;
        const char *next = read_plain_number(at, text_end, &value);
        if (!next) {
            break;
        }
        *out = value;
        at = next;
    }
    *element += (size_t)(out - first);
    return at;
}

static const char *read_plain_integers(const BulkParser *bulk, const char *at, size_t *element,
                                       size_t last) {
    const char *text_end = bulk->scanner->end;
    int32_t *out = bulk->integers + *element;
    int32_t *stop = bulk->integers + last;
    while (out < stop) {
        at = skip_whitespace(at);
        uint64_t word = decimal_load_word(at, text_end);
        uint64_t non_digits = decimal_find_non_digits(word);
        unsigned digits = non_digits ? (unsigned)__builtin_ctzll(non_digits) / 8 : 8;
        if (digits == 0 || at[digits] != ',' || (*at == '0' && digits > 1)) {
            break;
        }
        /* Adjacent integers usually have equal lengths; assuming so shortens the dependency chain.
         */
        unsigned shift = 64 - 8 * digits;
        do {
            *out++ = (int32_t)decimal_convert_word(word << shift);
            at = skip_whitespace(at + digits + 1);
            word = decimal_load_word(at, text_end);
        } while (out < stop && decimal_find_non_digits(word << shift) == 0 && at[digits] == ',' &&
                 (digits == 1 || *at != '0'));
    }
    *element = (size_t)(out - bulk->integers);
    return at;
}

static bool read_elements(const BulkParser *bulk, const char *at, size_t element, size_t last) {
    size_t width = bulk->shape.size[bulk->shape.rank - 1];
    size_t row_end = element - element % width + width;
    /* The cache serves rank 1 only: dense arrays are mostly zeros, which are faster without it. */
    NumberCache cache;
    cache.credit = 0;
    if (bulk->type == ELEMENT_NUMBER && bulk->shape.rank == 1 &&
        last - element >= MIN_CACHED_ELEMENTS) {
        cache = (NumberCache){.credit = MIN_CACHED_ELEMENTS / 4};
    }
    while (element < last) {
        at = element + width == row_end ? skip_brackets(bulk, at, '[', element) : at;
        RETURN_UNLESS(at);
        if (bulk->type != ELEMENT_BOOLEAN) {
            size_t before_last = min_size(last, row_end) - 1;
            if (cache.credit > 0) {
                at = read_cached_numbers(bulk, &cache, at, &element, before_last);
            }
            at = (bulk->integers ? read_plain_integers : read_plain_numbers)(bulk, at, &element,
                                                                             before_last);
        }
        at = read_element(bulk, at, element++);
        RETURN_UNLESS(at);
        if (element == row_end) {
            row_end += width;
            at = skip_brackets(bulk, at, ']', element);
            if (!at || element == bulk->count) {
                return at == bulk->end;
            }
        }
        at = skip_whitespace(at);
        if (*at++ != ',') {
            return false;
        }
    }
    return true;
}

static void read_block(void *argument, size_t index) {
    const BulkParser *bulk = argument;
    index += bulk->batch_start;
    Block *block = &bulk->blocks[index];
    size_t first = block->first_element;
    size_t last = block[1].first_element;
    if (first == last) {
        return;
    }
    const char *at = index == 0
                         ? bulk->start
                         : (const char *)rawmemchr(bulk->start + index * BLOCK_BYTES, ',') + 1;
    block->failed = !read_elements(bulk, at, first, last);
}

/* Parses `count` blocks from batch_start, through a staging buffer if the array is sparse. */
static bool read_batch(Scanner *scanner, BulkParser *bulk, size_t count, ArrayWriter *writer) {
    size_t first = bulk->blocks[bulk->batch_start].first_element;
    size_t element_count = bulk->blocks[bulk->batch_start + count].first_element - first;
    RETURN_UNLESS(scanner_poll(scanner, element_count));
    if (!bulk->integers) {
        bulk->offset = first;
        bulk->numbers = array_writer_reserve(writer, element_count);
        if (!bulk->numbers) {
            return scanner_set_out_of_memory(scanner);
        }
    }
    mdp_parallel_for(scanner->context, count, read_block, bulk);
    for (size_t i = 0; i < count; i++) {
        if (bulk->blocks[bulk->batch_start + i].failed) {
            return false;
        }
    }
    return array_writer_advance(writer, element_count) || scanner_set_out_of_memory(scanner);
}

static bool read_batches(Scanner *scanner, BulkParser *bulk, const Document *document,
                         Field *field) {
    ArrayWriter writer;
    bool valid = field_start_array(document, field, bulk->shape, &writer) ||
                 scanner_set_out_of_memory(scanner);
    bulk->integers = bulk->type == ELEMENT_INTEGER ? field->array.integers : nullptr;
    size_t batch_size = field->array.row_start ? SPARSE_BATCH_BLOCKS : MAX_BATCH_BLOCKS;
    for (bulk->batch_start = 0; valid && bulk->batch_start < bulk->block_count;
         bulk->batch_start += batch_size) {
        valid = read_batch(scanner, bulk,
                           min_size(batch_size, bulk->block_count - bulk->batch_start), &writer);
    }
    array_writer_finish(&writer);
    return valid;
}

bool json_read_bulk(Scanner *scanner, const char *limit, const Document *document, Field *field) {
    BulkParser bulk = {
        .scanner = scanner, .start = scanner->at, .end = limit, .type = field->rule->type};
    size_t array_count = scan_blocks(scanner, &bulk) ? finish_scan(&bulk) : 0;
    bool valid = array_count > 0 && infer_shape(&bulk, array_count) &&
                 scanner->depth + bulk.shape.rank <= scanner->max_depth &&
                 read_batches(scanner, &bulk, document, field);
    mdp_free(bulk.blocks);
    if (valid) {
        scanner->at = bulk.end;
    } else {
        array_free(&field->array);
    }
    return valid;
}
