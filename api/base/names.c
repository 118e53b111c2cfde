#include "api/base/names.h"

#include "api/base/decimal.h"
#include "core/base/spelling.h"

#include <math.h>
#include <strings.h>

constexpr int NUMERIC_LENGTH = -1;            /* NameEntry.length of a numeric name */
constexpr int MAX_SPELLING_CANDIDATES = 5000; /* names compared by edit distance */
constexpr int MAX_NAMES_IN_HINT = 6;

typedef struct {
    union {
        double number;
        size_t offset; /* into NameList.text */
    };
    int32_t length;
    uint32_t hash;
} NameEntry;

struct NameList {
    NameEntry *entries; /* [capacity] */
    int32_t *slots;     /* [2 * capacity] hash table of index + 1; 0 is empty */
    size_t capacity;
    Buffer text; /* the NUL-terminated strings */
    bool has_composite;
};

static uint64_t mix_hash(uint64_t hash, uint64_t word) {
    __uint128_t product = (__uint128_t)(hash ^ word) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Seeded with the list's address, so that a client cannot precompute collisions. */
ALWAYS_INLINE uint32_t hash_name(const struct NameList *list, Name name) {
    uint64_t hash = mix_hash((uintptr_t)list, name.length);
    uint64_t word = 0;
    size_t at = 0;
    for (; name.text && at + sizeof word < name.length; at += sizeof word) {
        memcpy(&word, name.text + at, sizeof word);
        hash = mix_hash(hash, word);
    }
    for (word = 0; name.text && at < name.length; at++) {
        word = word << 8 | (unsigned char)name.text[at];
    }
    if (!name.text) {
        memcpy(&word, &(double){name.number + 0}, sizeof word);
    }
    return (uint32_t)mix_hash(mix_hash(hash, word), 0);
}

static Name get_entry_name(const struct NameList *list, int32_t index) {
    const NameEntry *entry = &list->entries[index];
    if (entry->length == NUMERIC_LENGTH) {
        return (Name){.number = entry->number};
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): an entry with text implies a buffer
    return (Name){list->text.data + entry->offset, (size_t)entry->length, 0};
}

Name names_get(const Names *names, int32_t index) {
    return names->listed ? get_entry_name(names->listed, index)
                         : (Name){.number = (double)names->first + index};
}

/* Returns the slot that holds `name`, or the empty slot for it. An integer probes slot `name`
 * first, for cache locality; later probes use double hashing. */
ALWAYS_INLINE int32_t *find_slot(const struct NameList *list, Name name, uint32_t hash) {
    bool is_int32 = !name.text && fabs(name.number) < INT32_MAX;
    uint32_t step = (hash << 16 | hash >> 16) | 1;
    for (uint32_t i = is_int32 ? (uint32_t)(int32_t)name.number : hash;; i += step) {
        int32_t *slot = &list->slots[i & (2 * list->capacity - 1)];
        if (*slot == 0 || (list->entries[*slot - 1].hash == hash &&
                           name_equals(get_entry_name(list, *slot - 1), name))) {
            return slot;
        }
    }
}

static bool grow_name_list(const mdp_context *context, Names *names) {
    if (!names->listed) {
        names->listed = allocate_zeroed(context, 1, sizeof *names->listed);
    }
    if (!names->listed) {
        return false;
    }
    struct NameList *list = names->listed;
    size_t capacity = list->capacity ? 2 * list->capacity : 16;
    if (capacity > INT32_MAX || !RESIZE(context, list->entries, capacity) ||
        !RESIZE(context, list->slots, 2 * capacity)) {
        return false;
    }
    list->capacity = capacity;
    memset(list->slots, 0, 2 * capacity * sizeof *list->slots);
    for (int32_t index = 0; index < names->count; index++) {
        *find_slot(list, get_entry_name(list, index), list->entries[index].hash) = index + 1;
    }
    return true;
}

/* Fast path without hashing: a small integer is usually in the slot of that index. */
static int32_t find_in_identity_slot(const struct NameList *list, double number) {
    if (!(fabs(number) < INT32_MAX)) {
        return MDP_NONE;
    }
    int32_t index = list->slots[(uint32_t)(int32_t)number & (2 * list->capacity - 1)] - 1;
    bool found = index != MDP_NONE && list->entries[index].length == NUMERIC_LENGTH &&
                 list->entries[index].number == number;
    return found ? index : MDP_NONE;
}

static int32_t find_or_append(const mdp_context *context, Names *names, const Name *key) {
    Name name = *key;
    bool full = !names->listed || (size_t)names->count == names->listed->capacity;
    if (name.length > INT32_MAX || (full && !grow_name_list(context, names))) {
        return MDP_NONE;
    }
    struct NameList *list = names->listed;
    NameEntry entry = {
        .number = name.number + 0, .length = NUMERIC_LENGTH, .hash = hash_name(list, name)};
    int32_t *slot = find_slot(list, name, entry.hash);
    if (*slot != 0) {
        return *slot - 1;
    }
    if (name.text) {
        list->has_composite |= name_is_composite(name);
        entry.offset = list->text.length;
        entry.length = (int32_t)name.length;
        list->text.context = context;
        buffer_append(&list->text, name.text, name.length);
        buffer_append(&list->text, "", 1);
        if (list->text.failed) {
            return MDP_NONE;
        }
    }
    list->entries[names->count] = entry;
    *slot = ++names->count;
    return *slot - 1;
}

int32_t names_add_with_hint(const mdp_context *context, Names *names, const Name *name,
                            int32_t hint) {
    int32_t index = MDP_NONE;
    if (names->count > 0 && !name->text) {
        index = find_in_identity_slot(names->listed, name->number);
    } else if (hint >= 0 && hint < names->count &&
               name_equals(get_entry_name(names->listed, hint), *name)) {
        index = hint;
    }
    return index != MDP_NONE ? index : find_or_append(context, names, name);
}

int32_t names_add(const mdp_context *context, Names *names, Name name) {
    return names_add_with_hint(context, names, &name, MDP_NONE);
}

void names_swap_last(Names *names) {
    struct NameList *list = names->listed;
    int32_t last = names->count - 1;
    NameEntry entry = list->entries[last];
    int32_t *left = find_slot(list, get_entry_name(list, last), entry.hash);
    int32_t *right = find_slot(list, get_entry_name(list, last - 1), list->entries[last - 1].hash);
    list->entries[last] = list->entries[last - 1];
    list->entries[last - 1] = entry;
    --*left;
    ++*right;
}

bool names_copy(const mdp_context *context, const Names *names, Names *copy) {
    if (!names->listed) {
        *copy = *names;
    }
    for (int32_t index = copy->count; index < names->count; index++) {
        if (names_add(context, copy, names_get(names, index)) == MDP_NONE) {
            return false;
        }
    }
    return true;
}

void names_free(Names *names) {
    if (names->listed) {
        mdp_free(names->listed->entries);
        mdp_free(names->listed->slots);
        buffer_free(&names->listed->text);
        mdp_free(names->listed);
    }
    *names = (Names){};
}

bool names_equal(const Names *left, const Names *right) {
    bool equal = left->count == right->count;
    for (int32_t index = 0; equal && index < left->count; index++) {
        equal = name_equals(names_get(left, index), names_get(right, index));
    }
    return equal;
}

bool names_has_composite(const Names *names) {
    return names->listed && names->listed->has_composite;
}

int32_t names_find_exact(const Names *names, Name name) {
    if (names->listed && names->count > 0) {
        return *find_slot(names->listed, name, hash_name(names->listed, name)) - 1;
    }
    double index = name.number - names->first;
    bool found =
        !name.text && index >= 0 && index < names->count && name.number == trunc(name.number);
    return found ? (int32_t)index : MDP_NONE;
}

static int32_t find_equivalent_string(const Names *names, Name name) {
    Buffer buffer = {.context = &UNBUDGETED_CONTEXT};
    Name equivalent = name_parse(name.text, name.length);
    if (!equivalent.text || name.length > MAX_NAME_BYTES || name_is_composite(name)) {
        return names_find_exact(names, equivalent);
    }
    if (!names_has_composite(names) ||
        !name_parse_composite(name.text, name.length, &buffer, &equivalent)) {
        buffer.length = 0;
        utf8_normalize(&buffer, name.text, name.length);
        equivalent = (Name){buffer.data, buffer.length, 0};
    }
    int32_t index = buffer.failed ? MDP_NONE : names_find_exact(names, equivalent);
    buffer_free(&buffer);
    return index;
}

int32_t names_find(const Names *names, Name name) {
    int32_t index = names_find_exact(names, name);
    if (index != MDP_NONE) {
        return index;
    }
    if (name.text) {
        return find_equivalent_string(names, name);
    }
    ShortString formatted = name_format(name);
    return names_find_exact(names, (Name){formatted.text, strlen(formatted.text), 0});
}

int32_t names_find_nearest(const Names *names, Name name) {
    int32_t nearest = MDP_NONE;
    size_t min_distance = SIZE_MAX;
    for (int32_t index = 0; name.text && names->listed && index < names->count; index++) {
        Name known = names_get(names, index);
        if (!known.text || name_equals(known, name)) {
            continue;
        }
        if (known.length == name.length && strncasecmp(known.text, name.text, name.length) == 0) {
            return index;
        }
        size_t distance =
            index < MAX_SPELLING_CANDIDATES
                ? spelling_compute_distance(name.text, name.length, known.text, known.length)
                : SIZE_MAX;
        if (distance < min_distance) {
            min_distance = distance;
            nearest = index;
        }
    }
    return nearest;
}

void names_write(Buffer *text, const Names *names, int32_t index) {
    if (index == MDP_NONE) {
        buffer_append_string(text, "null");
    } else if (names->writer) {
        names->writer->write(names->writer, index, text);
    } else if (names->listed) {
        name_write(text, get_entry_name(names->listed, index));
    } else {
        json_write_integer(text, (int64_t)names->first + index);
    }
}

ShortString names_format(const Names *names, int32_t index) {
    if (index == MDP_NONE || !names->writer) {
        return index == MDP_NONE ? (ShortString){"null"} : name_format(names_get(names, index));
    }
    SCOPED_BUFFER text = {.context = &UNBUDGETED_CONTEXT};
    buffer_append(&text, &COMPOSITE_MARKER, 1);
    names_write(&text, names, index);
    return name_format((Name){text.data, text.failed ? 0 : text.length, 0});
}

static ShortString format_name_hint(const Names *names, Name name, const char *noun) {
    if (!names->listed) {
        int64_t last = (int64_t)names->first + names->count - 1;
        bool counts_from_one =
            names->by_default && names->first == 0 && name.number == (double)last + 1;
        return short_string_format(
            "The %ss are %d to %lld.%s", noun, names->first, (long long)last,
            counts_from_one ? " If you count from 1 throughout the request, add \"index_base\": 1."
                            : "");
    }
    int32_t nearest = names_find_nearest(names, name);
    if (nearest != MDP_NONE) {
        return short_string_format("Did you mean %s?", names_format(names, nearest).text);
    }
    ShortString list = short_string_format("The %ss are", noun);
    for (int32_t index = 0; index < names->count && index < MAX_NAMES_IN_HINT; index++) {
        list = short_string_format("%s%s %.30s", list.text, index > 0 ? "," : "",
                                   names_format(names, index).text);
    }
    return short_string_format("%s%s", list.text,
                               names->count > MAX_NAMES_IN_HINT ? " and others." : ".");
}

bool names_report_unknown(const Names *names, Name name, const char *noun, ErrorLocation location,
                          ErrorList *errors) {
    if (errors->count >= MDP_MAX_FAULTS) {
        errors->count++;
        return false;
    }
    ShortString formatted = name_format(name);
    *(strcmp(noun, "state") == 0 ? &location.state : &location.action) = formatted.text;
    return errors_add(errors, ERROR_UNKNOWN_NAME, location, "There is no %s %s. %s", noun,
                      formatted.text, format_name_hint(names, name, noun).text);
}
