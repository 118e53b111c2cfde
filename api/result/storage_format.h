/* The stored form of a result. Its sections, in order:
 *
 *   header   StoredHeader
 *   names    for a program, the JSON shape and each variable's values, of its states and then of
 *            its actions; then the action names
 *   fields   for each field a StoredField, its name and, unless it has AXIS_STATE, its elements
 *   records  for each row, the state's name and its elements of each field that has AXIS_STATE
 *   offsets  uint64_t[row_count + 1], where each record starts
 *   slots    int32_t[slot_count], a linear-probing hash table from state name to row, or MDP_NONE
 *
 * A string is its int64_t length, its bytes and a NUL. A name is a string, or a NameTag that
 * STORED_NUMBER follows with a double. An object's name is its ObjectKey. A list of names is a
 * StoredNames and any listed names. A RESULT_STATE is stored as its name, and a state's pairs as an
 * int32_t count and then each action and element. Implicit states have no names and no slots. */
#pragma once

#include "api/result/result.h"

#include <sodium.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

constexpr char STORED_MAGIC[] = "mdpdres";

typedef enum : int64_t { STORED_NUMBER = -1, STORED_NULL = -2 } NameTag;

typedef struct {
    char magic[sizeof STORED_MAGIC];
    uint64_t checksum; /* of the rest of the header, the names and the fields */
    unsigned char hash_key[crypto_shorthash_KEYBYTES];
    uint64_t fields_start, records_start, offsets_start, slot_count;
    int32_t row_count;
    int32_t first_state;   /* the first implicit name; MDP_NONE if states are stored by name */
    int32_t composite_row; /* any row whose state has a composite name, or MDP_NONE */
    int32_t has_objects;
} StoredHeader;

typedef struct {
    int32_t count, first, is_listed;
} StoredNames;

typedef struct {
    uint64_t count;
    uint16_t type, axes;
    uint32_t is_state_list;
} StoredField;

static inline uint64_t stored_hash_bytes(const StoredHeader *header, const void *bytes,
                                         size_t length) {
    uint64_t hash = 0;
    crypto_shorthash((unsigned char *)&hash, bytes, length, header->hash_key);
    return hash;
}

/* `bytes` holds everything before the records. */
static inline uint64_t stored_compute_checksum(const StoredHeader *header, const char *bytes) {
    size_t start = offsetof(StoredHeader, hash_key);
    return stored_hash_bytes(header, bytes + start, header->records_start - start);
}

/* The first slot to probe. 7 and "7" share one, since names_find matches either with the other. */
static inline uint64_t stored_get_first_slot(const StoredHeader *header, Name name) {
    name = name.text ? name_parse(name.text, name.length) : name;
    double number = name.number + 0; /* -0 becomes 0 */
    uint64_t hash = name.text ? stored_hash_bytes(header, name.text, name.length)
                              : stored_hash_bytes(header, &number, sizeof number);
    return hash % header->slot_count;
}
